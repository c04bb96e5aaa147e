//! What an entry can hold, and what it tells and hears when it runs.

use crate::clock::{Aim, Clock, Moment, WallTime};
use crate::panics::{Firewall, Panic};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Once,
    Repeating,
    /// Holds only a waker.
    Alarm,
}

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) clock: &'a Clock,
    pub(crate) firewall: &'a Firewall,
}

/// The deadline that a run started for. After a `reset` it is not the one that the task asked for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fired {
    pub(crate) deadline: Moment,
    pub(crate) by_wall_clock: bool,
}

/// The body of a repeating task.
pub(crate) trait Repeat: Send + 'static {
    /// Runs once. A panic that escapes counts as [`Then::Fail`].
    fn lap(&mut self, fired: Fired, context: Context<'_>) -> Lap;
}

/// How one run of a repeating task went.
pub(crate) struct Lap {
    /// False after a panic.
    pub(crate) returned: bool,
    pub(crate) then: Then,
}

pub(crate) enum Then {
    Again(Aim),
    /// The trigger has no more runs. A `reset` during this one still gets its run.
    Exhausted,
    Stop,
    Fail(Panic),
}

impl Then {
    pub(super) fn wall_target(&self) -> Option<WallTime> {
        match self {
            Self::Again(aim) => aim.wall,
            _ => None,
        }
    }
}
