use crate::pool::Core;
use std::sync::atomic::Ordering::Relaxed;

/// An engine's counters, from [`Scheduler::stats`](crate::Scheduler::stats).
///
/// They count tasks, not futures. Calls that have returned are counted; calls in progress may be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Tasks accepted so far. A repeating task counts once.
    pub scheduled: u64,
    /// One-shots that have not started, and repeating tasks that have not ended.
    pub pending: u64,
    /// Runs that returned. A repeating task counts once for each.
    pub completed: u64,
    /// Tasks cancelled through a handle or by a shutdown, or handed back by one.
    pub cancelled: u64,
    /// Panics caught: in runs, and in the destructors, wakers and hooks that the engine called.
    pub panicked: u64,
    /// Calls that returned a [`ScheduleError`](crate::ScheduleError).
    pub refused: u64,
    /// Runs on another thread than the worker of the task's shard.
    pub stolen: u64,
    /// Workers and stand-ins alive now. The watchdog is not counted.
    pub threads: usize,
    /// Those of them that are running a task or a waker now.
    pub busy_threads: usize,
}

impl Stats {
    pub(super) fn gather(core: &Core) -> Self {
        let (threads, busy_threads) = core.threads();
        let mut stats = Self {
            panicked: core.panics.caught(),
            refused: core.refused.load(Relaxed),
            stolen: core.stolen.load(Relaxed),
            threads,
            busy_threads,
            ..Self::default()
        };
        for tally in core.shards.iter().map(|shard| shard.tally()) {
            stats.scheduled += tally.scheduled;
            stats.pending += tally.pending;
            stats.completed += tally.completed;
            stats.cancelled += tally.cancelled;
        }
        stats
    }
}
