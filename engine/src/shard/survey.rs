//! Questions about a whole shard. Each waits for the claim and files the inbox first.

use super::parts::Shard;
use crate::clock::Moment;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    pub(crate) scheduled: u64,
    pub(crate) pending: u64,
    pub(crate) completed: u64,
    pub(crate) cancelled: u64,
}

impl Shard {
    /// Counts tasks, not alarms.
    pub(crate) fn tally(&self) -> Tally {
        self.inspect(|inside| {
            let (scheduled, cancelled) = (inside.agenda.scheduled, inside.agenda.cancelled);
            // A write, so that a task that retires later sees that the shard has closed.
            let retired = self.runs.retired.fetch_add(0, AcqRel);
            let completed = self.runs.completed.load(Relaxed);
            Tally { scheduled, pending: scheduled - cancelled - retired, completed, cancelled }
        })
    }

    /// Whether any filed timer will ever be due.
    pub(crate) fn has_future(&self) -> bool {
        self.inspect(|inside| {
            inside.agenda.entries().any(|entry| entry.deadline_hint() < Moment::NEVER)
        })
    }

    /// Aims every wall-clock timer anew, after the wall clock has jumped.
    pub(crate) fn reestimate(&self) {
        for entry in self.inspect(|inside| inside.agenda.wall_clock_entries()) {
            self.follow_wall_clock(&entry);
        }
    }
}
