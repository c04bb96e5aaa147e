//! One try at a run, and how it has ended.

use crate::jobs::status::JobRun;
use crate::trigger::{Request, SplitMix64, later};
use std::time::{Duration, SystemTime};

/// Proves a claim. A counter would repeat after a failover or a restore, and then two would hold one lease.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::jobs) struct Token(pub(in crate::jobs) u64);

impl Token {
    /// It has 62 bits, so that it still fits its column after replicas of 0.3 have counted on from it.
    pub(in crate::jobs) fn random() -> Self {
        Self(SplitMix64::unseeded().next() >> 2)
    }
}

/// One try at one scheduled time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::jobs) struct Attempt {
    pub(in crate::jobs) scheduled: SystemTime,
    pub(in crate::jobs) skipped: u64,
    pub(in crate::jobs) number: u32,
    /// How many of the earlier ones count for `Retry`. Those that were taken over do not.
    pub(in crate::jobs) failures: u32,
    /// It goes back to `run_now`, so a pause does not hold it.
    pub(in crate::jobs) is_manual: bool,
}

impl Attempt {
    pub(in crate::jobs) fn first(scheduled: SystemTime, skipped: u64) -> Self {
        Self { scheduled, skipped, number: 1, failures: 0, is_manual: false }
    }

    pub(in crate::jobs) fn manual(requested: SystemTime) -> Self {
        Self { is_manual: true, ..Self::first(requested, 0) }
    }

    pub(in crate::jobs) fn retried(self) -> Self {
        Self { failures: self.failures.saturating_add(1), ..self.taken_over() }
    }

    pub(in crate::jobs) fn taken_over(self) -> Self {
        Self { number: self.number.saturating_add(1), ..self }
    }
}

#[derive(Clone)]
pub(in crate::jobs) struct End {
    pub(in crate::jobs) attempt: Attempt,
    pub(in crate::jobs) run: JobRun,
    pub(in crate::jobs) request: Request,
    /// Set if it failed, and has attempts left.
    pub(in crate::jobs) retry_in: Option<Duration>,
    /// It failed because this process gave it up, so another may well succeed.
    pub(in crate::jobs) was_cut_short: bool,
    /// It has been counted as failed at its time limit.
    pub(in crate::jobs) has_overrun: bool,
}

impl End {
    /// The attempt that follows outside the schedule, and the pause before it.
    pub(in crate::jobs) fn follow_up(&self, now: SystemTime) -> Option<(Attempt, Duration)> {
        match self.request {
            Request::Stop => None,
            Request::NextIn(delay) => {
                let scheduled = later(now, delay);
                let is_manual = self.attempt.is_manual;
                Some((Attempt { is_manual, ..Attempt::first(scheduled, 0) }, delay))
            }
            Request::None => self.retry_in.map(|pause| (self.attempt.retried(), pause)),
        }
    }
}
