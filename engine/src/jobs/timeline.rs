//! Where a job's record is kept: in memory, or in a store.

use super::error::JobErrorKind;
use super::life::{Attempt, NewTrigger, Operation, Present, Slot, Token, Work};
use super::outcome::JobOutcome;
use super::status::JobStatus;
use crate::trigger::{Due, RunOptions, later};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

/// Every method is called under the job's lock, and none waits. The job sees to it that runs do not
/// overlap, and that none starts after [`close`](Self::close).
pub(super) trait Timeline: Send {
    /// When to call [`start`](Self::start). `None` if that is not a matter of time.
    fn next_start(&mut self) -> Option<Due>;

    /// Starts an attempt, if one is due.
    fn start(&mut self) -> Option<Start>;

    fn apply(&mut self, operation: Operation);

    /// Leaves in `new` what is to be dropped outside the lock.
    fn set_trigger(
        &mut self,
        new: &mut Option<NewTrigger>,
        origin: TriggerOrigin,
    ) -> Result<(), JobErrorKind>;

    fn status(&mut self, name: &str) -> JobStatus;

    /// The attempt has ended, and the hooks have returned.
    fn settle(&mut self);

    /// The job has been stopped.
    fn close(&mut self);

    /// A failure outside any run, of which the hook has not heard.
    fn take_failure(&mut self) -> Option<JobOutcome> {
        None
    }

    /// Whether the attempts run under a lease, which another replica may take over.
    fn has_leases(&self) -> bool {
        false
    }

    /// Whether the attempt in progress may be running elsewhere by now.
    fn has_lost_lease(&self) -> bool {
        false
    }

    /// Whether the process could end now, and lose nothing that is meant to last.
    fn is_saved(&self) -> bool {
        true
    }
}

/// What a job is added with, wherever its record is kept.
pub(super) struct Definition {
    pub(super) trigger: NewTrigger,
    pub(super) is_paused: bool,
    pub(super) start_within: Option<Duration>,
    pub(super) replica: Arc<str>,
}

/// Who sets a trigger.
#[derive(Clone, Copy)]
pub(super) enum TriggerOrigin {
    /// The program, along with the job's options.
    Declared {
        start_within: Option<Duration>,
    },
    Rescheduled,
}

/// An attempt that has been claimed.
#[derive(Clone, Copy)]
pub(super) struct Start {
    pub(super) attempt: Attempt,
    pub(super) token: Token,
    /// Set if it is the first attempt at a run of the schedule.
    pub(super) slot: Option<Slot>,
    pub(super) options: RunOptions,
    pub(super) deadline: SystemTime,
    /// If the body cannot start by then, the run is skipped.
    pub(super) latest: Option<SystemTime>,
    /// Ties the record's times to the instants of the job's engine.
    pub(super) clocks: Present,
}

impl Start {
    pub(super) fn slot_of(work: Work) -> Option<Slot> {
        if let Work::Scheduled(slot) = work { Some(slot) } else { None }
    }

    pub(super) fn latest(work: Work, start_within: Option<Duration>) -> Option<SystemTime> {
        Some(later(Self::slot_of(work)?.start, start_within?))
    }

    pub(super) fn deadline(&self) -> Instant {
        self.clocks.instant_of(self.deadline)
    }

    pub(super) fn release(&self) -> Operation {
        Operation::Release(self.token, self.slot)
    }
}
