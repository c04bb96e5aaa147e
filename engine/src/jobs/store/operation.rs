//! What a replica has done to a job, kept until the store has it.

use super::clock::before;
use super::record::Record;
use crate::jobs::outcome::JobOutcome;
use crate::jobs::timeline::End;
use std::time::{Instant, SystemTime};

#[derive(Clone)]
pub(super) enum Operation {
    Declare(String),
    Reschedule(String),
    Pause,
    Resume,
    RunNow,
    Release { token: u64 },
    Finish { token: u64, end: End, ended: Instant },
}

impl Operation {
    pub(super) fn apply(&self, record: &mut Record, now: SystemTime) {
        match self {
            Self::Declare(trigger) => record.declare(trigger, now),
            Self::Reschedule(trigger) => record.reschedule(trigger, now),
            Self::Pause => record.is_paused = true,
            Self::Resume => record.resume(now),
            Self::RunNow => record.requests += 1,
            Self::Release { token } => record.release(*token, now),
            Self::Finish { token, end, ended } => {
                record.finish(*token, end, before(now, ended.elapsed()));
            }
        }
    }

    /// Whether this ends a run that was taken over, and whose own outcome does not say so.
    pub(super) fn is_fenced_out_by(&self, record: &Record) -> bool {
        matches!(self, Self::Finish { token, end, .. }
            if *token != record.token && end.run.outcome != JobOutcome::LeaseLost)
    }
}
