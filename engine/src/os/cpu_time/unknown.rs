//! A system that does not count CPU time.

use std::time::Duration;

pub(super) fn of_process() -> Option<Duration> {
    None
}

#[derive(Clone, Copy)]
pub(crate) enum ThreadClock {}

impl ThreadClock {
    pub(crate) fn current() -> Option<Self> {
        None
    }

    pub(crate) fn read(self) -> Option<Duration> {
        match self {}
    }
}
