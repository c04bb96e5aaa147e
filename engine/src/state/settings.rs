//! An engine's settings, after the builder has checked them.

use super::Precision;
use crate::clock::Resolution;
use crate::panics::PanicHook;
use std::time::Duration;

pub(crate) type AroundTask = Box<dyn Fn(&mut dyn FnMut()) + Send + Sync>;

pub(crate) type OnThreadStart = Box<dyn Fn() + Send + Sync>;

#[derive(Default)]
pub(crate) struct Hooks {
    pub(crate) around_task: Option<AroundTask>,
    pub(crate) on_panic: Option<PanicHook>,
    pub(crate) on_thread_start: Option<OnThreadStart>,
}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) workers: usize,
    /// Workers and stand-ins together.
    pub(crate) max_threads: usize,
    pub(crate) keep_alive: Duration,
    pub(crate) spin: Duration,
    /// The resolution of the engine's own scheduler.
    pub(crate) resolution: Resolution,
    pub(crate) precision: Precision,
    /// `None` leaves it to whether system calls are filtered when a thread starts.
    pub(crate) tune_wakeups: Option<bool>,
    pub(crate) thread_name_prefix: String,
    pub(crate) stack_size: Option<usize>,
    pub(crate) run_delayed_after_shutdown: bool,
    pub(crate) continue_periodic_after_shutdown: bool,
    /// The runtime whose clock the engine follows.
    #[cfg(feature = "tokio")]
    pub(crate) runtime: Option<tokio::runtime::Handle>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            workers: 1,
            max_threads: 1,
            keep_alive: Duration::from_secs(60),
            spin: Duration::ZERO,
            resolution: Resolution::FINEST,
            precision: Precision::Adaptive,
            tune_wakeups: None,
            thread_name_prefix: "shardwheel".into(),
            stack_size: None,
            run_delayed_after_shutdown: true,
            continue_periodic_after_shutdown: false,
            #[cfg(feature = "tokio")]
            runtime: None,
        }
    }
}
