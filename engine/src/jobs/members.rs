//! The jobs of a [`Jobs`](crate::Jobs).

use super::job::{Job, WeakJob};
use std::collections::BTreeMap;

/// Its lock is taken before that of a job, never after.
#[derive(Default)]
pub(super) struct Members {
    pub(super) by_name: BTreeMap<String, Job>,
    /// A stop still has to wait for their runs.
    removed: Vec<WeakJob>,
    pub(super) stopped: bool,
}

impl Members {
    /// Takes out a job, unless its name has gone to another.
    pub(super) fn remove(&mut self, job: &Job) {
        if !self.by_name.get(job.name()).is_some_and(|named| named.is(job)) {
            return;
        }
        self.by_name.remove(job.name());
        // Sweeping only when full, and leaving half free, makes a removal take constant time on average.
        if self.removed.len() == self.removed.capacity() {
            self.removed.retain(WeakJob::is_alive);
            self.removed.reserve(self.removed.len());
        }
        self.removed.push(job.downgrade());
    }

    /// The removed ones too.
    pub(super) fn all(&self) -> Vec<Job> {
        let removed = self.removed.iter().filter_map(WeakJob::upgrade);
        self.by_name.values().cloned().chain(removed).collect()
    }
}
