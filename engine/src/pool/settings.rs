//! An engine's settings, after the builder has checked them.

use crate::clock::Resolution;
use std::time::Duration;

pub(crate) type AroundTask = Box<dyn Fn(&mut dyn FnMut()) + Send + Sync>;

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) workers: usize,
    /// Workers and stand-ins together.
    pub(crate) max_threads: usize,
    pub(crate) keep_alive: Duration,
    pub(crate) spin: Duration,
    /// That of the engine's own scheduler.
    pub(crate) resolution: Resolution,
    /// `None` leaves it to whether system calls are filtered when a thread starts.
    pub(crate) tune_wakeups: Option<bool>,
    pub(crate) thread_name_prefix: String,
    pub(crate) stack_size: Option<usize>,
    pub(crate) run_delayed_after_shutdown: bool,
    pub(crate) continue_periodic_after_shutdown: bool,
}
