//! The jobs of a [`Jobs`](crate::Jobs).

use super::job::{Job, JobOwner, WeakJob};
use super::lock;
use super::task::NextBody;
use std::collections::BTreeMap;
use std::sync::{Mutex, Weak};

/// Its lock is taken before that of a job, never after.
#[derive(Default)]
pub(super) struct Members {
    pub(super) by_name: BTreeMap<String, NamedJob>,
    /// A stop still has to wait for their runs.
    removed: Vec<WeakJob>,
    pub(super) stopped: bool,
}

#[derive(Clone)]
pub(super) struct NamedJob {
    pub(super) job: Job,
    /// Weak, so that a body ends with the job's task even if the body holds these jobs.
    pub(super) next_body: Weak<NextBody>,
}

impl JobOwner for Mutex<Members> {
    fn remove(&self, job: &Job) -> bool {
        let mut members = lock(self);
        let was_live = job.state().stop();
        members.remove(job);
        was_live
    }
}

impl Members {
    /// Takes out a job, unless its name has gone to another.
    fn remove(&mut self, job: &Job) {
        if !self.by_name.get(job.name()).is_some_and(|named| named.job.is(job)) {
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
        self.by_name.values().map(|named| named.job.clone()).chain(removed).collect()
    }
}
