use crate::pool::Shared;
use crate::shard::Totals;
use std::sync::atomic::Ordering::Relaxed;

/// An engine's counters, from [`Scheduler::stats`](crate::Scheduler::stats).
///
/// All but `sleeping` count tasks. Calls that have returned are counted; calls in progress may be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Tasks accepted so far. A repeating task counts once.
    pub scheduled: u64,
    /// One-shots that have not started, and repeating tasks that have not ended.
    pub pending: u64,
    /// Futures that are waiting for their deadline: the sleeps, timeouts and intervals that have been
    /// polled, and have neither been woken nor dropped since.
    pub sleeping: u64,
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
    /// Workers and stand-ins alive now. The two threads that run no tasks are not counted.
    pub threads: usize,
    /// Those of them that are running a task or a waker now.
    pub busy_threads: usize,
}

impl Stats {
    pub(super) fn gather(shared: &Shared) -> Self {
        let Totals { scheduled, pending, pending_alarms, completed, cancelled, .. } =
            shared.shards.common().totals();
        let (threads, busy_threads) = shared.thread_counts();
        Self {
            scheduled,
            pending,
            sleeping: pending_alarms,
            completed,
            cancelled,
            panicked: shared.panics.caught(),
            refused: shared.refused.load(Relaxed),
            stolen: shared.stolen.load(Relaxed),
            threads,
            busy_threads,
        }
    }
}
