//! Plain std behaviour: no pinning, and no view of other threads.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

pub(crate) fn allowed_cores() -> Vec<usize> {
    Vec::new()
}

pub(crate) fn pin_to(_core: usize) -> bool {
    false
}

pub(crate) fn allow_cores(_cores: &[usize]) {}

/// A number per thread stands in for the core, which spreads producers just as well.
pub(crate) fn current_core() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static NUMBER: usize = THREADS.fetch_add(1, Relaxed));
    NUMBER.with(|number| *number)
}

pub(crate) fn sharpen_wakeups() {}

pub(crate) struct ThreadProbe;

impl ThreadProbe {
    pub(crate) fn current() -> Self {
        Self
    }

    pub(crate) fn is_runnable(&self) -> Option<bool> {
        None
    }

    pub(crate) fn cpu_time(&self) -> Option<Duration> {
        None
    }
}
