//! What a job and the store's thread share: the job's row as last seen, and what has yet to be saved.

use crate::jobs::life::{NewTrigger, Operation, Record};
use crate::jobs::outcome::JobOutcome;
use crate::jobs::timeline::Start;
use std::collections::VecDeque;
use std::time::{Duration, Instant, SystemTime};

/// Its lock is taken after the job's, never before.
pub(super) struct Mirror {
    pub(super) record: Record,
    /// Each with the time at which it was done.
    pub(super) operations: VecDeque<(Operation, Instant)>,
    pub(super) new_declaration: Option<NewTrigger>,
    pub(super) start_within: Option<Duration>,
    pub(super) phase: RunPhase,
    /// Until when no other replica can take this one's claim over. `None` once that is gone.
    pub(super) lease_end: Option<Instant>,
    /// What keeps this replica from running this one job.
    pub(super) obstacle: Option<JobOutcome>,
    /// Until then the record is a guess.
    pub(super) has_been_read: bool,
    pub(super) is_closed: bool,
}

#[derive(Clone, Copy)]
#[allow(clippy::large_enum_variant, reason = "a box would only add an allocation to each run")]
pub(super) enum RunPhase {
    Idle,
    /// A claim is on its way to the store.
    Claiming,
    /// The job's task has yet to start it.
    Claimed(Start),
    Running,
    /// The hooks are hearing of the run, and may still pause the job.
    Reporting,
}

impl Mirror {
    /// Gives back a claim that has not been started.
    pub(super) fn release(&mut self, now: Instant) {
        if let RunPhase::Claimed(start) = self.phase {
            self.phase = RunPhase::Idle;
            self.operations.push_back((start.release(), now));
        }
    }

    pub(super) fn has_lease(&self, now: Instant) -> bool {
        self.lease_end.is_some_and(|end| now < end)
    }

    /// The record as it will be, if no other replica changes it first.
    pub(super) fn expected(&self, now: SystemTime) -> Record {
        let mut record = self.record.clone();
        self.operations.iter().for_each(|(operation, _)| _ = record.apply(operation, now));
        record
    }
}
