//! The due tasks of one kind, and what is known of that kind.

use super::{Origin, Sighting};
use crate::clock::Moment;
use crate::entry::Kind;
use crate::pool::policy::{Group, Load, Mean, ThreadLimit};
use crate::shard::{BATCH, Keep};
use crate::state::DueTask;
use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

pub(super) struct KindQueue {
    pub(super) kind: Kind,
    /// Each with the time from which it has waited.
    tasks: VecDeque<(Moment, DueTask)>,
    /// At this length, the tasks that have been cancelled are dropped.
    purge_at: usize,
    /// The runs that came from here.
    pub(super) running: usize,
    /// The runs that came straight from a shard, as the watchdog last saw them.
    pub(super) running_elsewhere: usize,
    /// How many of its runs were stuck, when the watchdog last saw any.
    pub(super) stuck: usize,
    pub(super) length: Mean,
    /// Up to where it has been served, on the clock of fair queueing.
    pub(super) served: Duration,
    /// This limit applies only while the kind is a group of its own.
    pub(super) limit: ThreadLimit,
}

impl KindQueue {
    pub(super) fn new(kind: Kind, workers: usize) -> Self {
        Self {
            kind,
            tasks: VecDeque::new(),
            purge_at: BATCH,
            running: 0,
            running_elsewhere: 0,
            stuck: 0,
            length: Mean::default(),
            served: Duration::ZERO,
            limit: ThreadLimit::new(workers),
        }
    }

    pub(super) fn group(&self) -> Group {
        if self.length.is_long() { Group::Long(self.kind) } else { Group::Short }
    }

    pub(super) fn load(&self) -> Load {
        let running = self.running + self.running_elsewhere;
        let computes = self.length.is_long() && self.stuck == 0;
        Load { waiting: self.tasks.len(), running, limit: self.limit.get(), computes }
    }

    /// Learns from those of `runs` that are of its kind.
    pub(super) fn note(&mut self, runs: &[Sighting]) {
        let kind = self.kind;
        let own = || runs.iter().filter(move |run| run.kind == kind);
        self.running_elsewhere = own().filter(|run| run.origin == Origin::Shard).count();
        if let Some(longest) = own().map(|run| run.so_far).max() {
            self.length.raise_to(longest);
            self.stuck = own().filter(|run| run.is_stuck).count();
        }
    }

    /// Since when its oldest task has waited.
    pub(super) fn since(&self) -> Option<Moment> {
        self.tasks.front().map(|(since, _)| *since)
    }

    pub(super) fn push(&mut self, task: DueTask, now: Moment, cancelled: &mut Vec<DueTask>) {
        if self.tasks.len() >= self.purge_at {
            cancelled.extend(self.extract(|task| task.entry.is_finished()));
            self.purge_at = BATCH.max(2 * self.tasks.len());
        }
        self.tasks.push_back((task.entry.deadline_hint().min(now), task));
    }

    pub(super) fn pop(&mut self) -> Option<DueTask> {
        let (_, task) = self.tasks.pop_front()?;
        if self.tasks.is_empty() {
            self.tasks.shrink_to(BATCH);
            self.purge_at = BATCH;
        }
        Some(task)
    }

    /// The oldest task, if it has been cancelled.
    pub(super) fn pop_cancelled(&mut self) -> Option<DueTask> {
        self.tasks.front()?.1.entry.is_finished().then(|| self.pop())?
    }

    pub(super) fn restrict(&mut self, keep: Keep) -> Vec<DueTask> {
        self.extract(|task| !keep.allows(&task.entry))
    }

    fn extract(&mut self, pick: impl Fn(&DueTask) -> bool) -> Vec<DueTask> {
        let (picked, kept) =
            mem::take(&mut self.tasks).into_iter().partition(|(_, task)| pick(task));
        self.tasks = kept;
        VecDeque::into_iter(picked).map(|(_, task)| task).collect()
    }
}
