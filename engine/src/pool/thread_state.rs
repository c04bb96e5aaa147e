//! What the other threads can see of a thread that runs tasks.

use super::GRACE;
use super::activity::Activity;
use super::backlog::Origin;
use super::claim::Claim;
use super::idle::Idle;
use crate::clock::Moment;
use crate::entry::Kind;
use crate::sync::lock;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};
use std::time::Duration;

/// A run of half the [`GRACE`] can have made its shard overdue, since it started a little late itself.
/// A shorter time would bring help sooner, and start more threads that are not needed.
const SLOW_RUN: Duration = Duration::from_nanos(GRACE.as_nanos() as u64 / 2);

/// One stretch of work on one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CurrentRun {
    pub(super) started: Moment,
    /// `None` while it advances a shard.
    pub(super) kind: Option<Kind>,
    pub(super) expected: Expected,
}

/// What was known of a task's length when it started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Expected {
    /// The task came straight from a shard.
    Nothing,
    Short,
    Long,
}

impl CurrentRun {
    /// Whether the thread cannot be counted on to be free soon.
    pub(super) fn is_slow(self, now: Moment) -> bool {
        self.expected == Expected::Long || now.since(self.started) >= SLOW_RUN
    }

    /// Whether the watchdog, which looks once in a [`GRACE`], has had time to see the run at two looks.
    pub(super) fn has_outlasted_a_look(self, now: Moment) -> bool {
        now.since(self.started) >= 2 * GRACE
    }

    pub(super) fn origin(self) -> Origin {
        if self.expected == Expected::Nothing { Origin::Shard } else { Origin::Backlog }
    }
}

/// The parts of the run are relaxed and may be read torn, which misleads one look of the watchdog.
pub(super) struct ThreadState {
    pub(super) idle: Idle,
    pub(super) claim: Claim,
    /// Never, between runs.
    started: AtomicU64,
    kind: AtomicUsize,
    expected: AtomicU8,
    /// Where a worker last found itself. A stale value costs one needless sleep.
    core: AtomicUsize,
    activity: Mutex<Option<Activity>>,
}

impl ThreadState {
    pub(super) fn new() -> Self {
        Self {
            idle: Idle::new(),
            claim: Claim::new(),
            started: AtomicU64::new(Moment::NEVER.micros()),
            kind: AtomicUsize::new(0),
            expected: AtomicU8::new(Expected::Nothing as u8),
            core: AtomicUsize::new(usize::MAX),
            activity: Mutex::new(None),
        }
    }

    /// Makes this the state of the calling thread.
    pub(super) fn adopt(&self) {
        *lock(&self.activity) = Some(Activity::of_this_thread());
    }

    #[inline]
    pub(super) fn begin(&self, run: CurrentRun) {
        self.kind.store(run.kind.map_or(0, |kind| kind.0), Relaxed);
        self.expected.store(run.expected as u8, Relaxed);
        self.started.store(run.started.micros(), Relaxed);
    }

    #[inline]
    pub(super) fn end(&self) {
        self.started.store(Moment::NEVER.micros(), Relaxed);
        self.claim.release();
    }

    pub(super) fn run(&self) -> Option<CurrentRun> {
        let started = Moment::from_micros(self.started.load(Relaxed));
        let kind = Some(self.kind.load(Relaxed)).filter(|&kind| kind != 0).map(Kind);
        let expected = [Expected::Nothing, Expected::Short, Expected::Long]
            [usize::from(self.expected.load(Relaxed))];
        (started != Moment::NEVER).then_some(CurrentRun { started, kind, expected })
    }

    pub(super) fn set_core(&self, core: usize) {
        self.core.store(core, Relaxed);
    }

    pub(super) fn run_on(&self, core: usize) -> Option<CurrentRun> {
        self.run().filter(|_| self.core.load(Relaxed) == core)
    }

    #[cfg(test)]
    pub(super) fn has_been_asked_about(&self) -> bool {
        lock(&self.activity).as_ref().is_some_and(|seen| seen.run_started != Moment::NEVER)
    }

    /// See [`Activity::is_making_progress`].
    pub(super) fn is_making_progress(
        &self,
        run: CurrentRun,
        now: Moment,
        process_fills_cores: impl FnOnce() -> bool,
    ) -> bool {
        let mut activity = lock(&self.activity);
        activity
            .as_mut()
            .is_none_or(|seen| seen.is_making_progress(run.started, now, process_fills_cores))
    }
}
