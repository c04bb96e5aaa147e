//! What [`Scheduler::stats`](crate::Scheduler::stats) tells.

use crate::shard::{Histogram, Totals};
use crate::state::Shared;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// An engine's counters, from [`Scheduler::stats`](crate::Scheduler::stats).
///
/// They count tasks, unless they say otherwise. Calls that have returned are counted; calls in progress may be.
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
    /// Futures that have waited for their deadline, and have then been polled to their end.
    pub fired: u64,
    /// How long after its deadline each of those was ready, as its task saw it.
    pub future_lateness: Lateness,
    /// How long after its deadline each run started.
    pub task_lateness: Lateness,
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
    /// Workers and stand-ins alive now. The timer thread and the watchdog are not counted.
    pub threads: usize,
    /// Those of them that are at work now.
    pub busy_threads: usize,
}

impl Stats {
    pub(super) fn gather(shared: &Shared) -> Self {
        let Totals { scheduled, pending, pending_alarms, completed, cancelled, .. } =
            shared.shards.common().totals();
        let threads = shared.executor().map(|pool| pool.threads()).unwrap_or_default();
        let future_lateness = Lateness(shared.shards.common().future_lateness());
        Self {
            scheduled,
            pending,
            sleeping: pending_alarms.saturating_sub(shared.pending_checks()),
            completed,
            cancelled,
            panicked: shared.panics.caught(),
            refused: shared.refused.load(Relaxed),
            stolen: shared.stolen.load(Relaxed),
            threads: threads.alive,
            busy_threads: threads.busy,
            fired: future_lateness.count(),
            future_lateness,
            task_lateness: Lateness(shared.shards.common().task_lateness()),
        }
    }
}

/// A histogram of lateness, with one bucket for each doubling from a microsecond to eight seconds.
///
/// ```
/// let engine = shardwheel::Engine::new()?;
/// let before = engine.stats().task_lateness;
/// engine.submit(|| ())?.join()?;
///
/// let recent = engine.stats().task_lateness.since(&before);
/// assert_eq!(recent.count(), 1);
/// println!("99% were less than {:?} late", recent.quantile(0.99));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Lateness(Histogram);

impl Lateness {
    /// How many timers it has counted.
    pub fn count(&self) -> u64 {
        self.0.iter().sum()
    }

    /// Each bucket's upper bound and its count, from the most punctual. A timer is counted in the
    /// first bucket whose bound it stayed under. The last bound is [`Duration::MAX`].
    pub fn buckets(&self) -> impl Iterator<Item = (Duration, u64)> + use<> {
        let bounds = (0..self.0.len() - 1).map(|bucket| Duration::from_micros(1 << bucket));
        bounds.chain([Duration::MAX]).zip(self.0)
    }

    /// The lowest bound that the share `quantile` of the timers stayed under, from 0 to 1. `None` if
    /// it has counted none.
    pub fn quantile(&self, quantile: f64) -> Option<Duration> {
        let rank = ((quantile.min(1.0) * self.count() as f64).ceil() as u64).max(1);
        let mut counted = 0;
        self.buckets().find_map(|(bound, count)| {
            counted += count;
            (counted >= rank).then_some(bound)
        })
    }

    /// What has been counted since `earlier` was taken.
    #[must_use]
    pub fn since(&self, earlier: &Self) -> Self {
        Self(std::array::from_fn(|bucket| self.0[bucket].saturating_sub(earlier.0[bucket])))
    }
}

impl fmt::Debug for Lateness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.buckets().filter(|&(_, count)| count > 0)).finish()
    }
}
