//! Which kinds are in the backlog, and whose turn it is.
//!
//! The kinds share the threads by *fair queueing*: each is charged the mean length of its runs, and
//! the next task is the one that would end first on that account. So a kind with short runs never
//! waits for a whole round of long ones. What a run has not used is given back, because one preempted run
//! can make the mean of a quick kind far too long.

use super::queue::KindQueue;
use super::{Origin, Sighting};
use crate::clock::Moment;
use crate::entry::Kind;
use crate::pool::policy::{self, Group, Load, Mean, Role, Room, ThreadLimit, WORTH_A_WAKE_UP};
use crate::shard::Keep;
use crate::state::DueTask;
use std::mem;
use std::time::Duration;

pub(super) struct Queues {
    list: Vec<KindQueue>,
    workers: usize,
    slow_thread_limit: usize,
    short_limit: ThreadLimit,
    /// The clock of fair queueing. A kind that has been away starts from here, and has saved nothing up.
    served: Duration,
    keep: Option<Keep>,
    cancelled: Vec<DueTask>,
}

/// What the watchdog sees of a group that has tasks waiting.
pub(in crate::pool) struct Waiting {
    pub(in crate::pool) group: Group,
    /// How many of its runs are stuck.
    pub(in crate::pool) stuck: usize,
    pub(in crate::pool) load: Load,
    pub(in crate::pool) since: Moment,
}

impl Queues {
    pub(super) fn new(workers: usize, max_threads: usize) -> Self {
        Self {
            list: Vec::new(),
            workers,
            slow_thread_limit: policy::slow_thread_limit(workers, max_threads),
            short_limit: ThreadLimit::new(workers),
            served: Duration::ZERO,
            keep: None,
            cancelled: Vec::new(),
        }
    }

    /// The kinds whose tasks come here. One whose runs have turned out tiny only drains its queue.
    pub(super) fn admitted(&self) -> impl Iterator<Item = Kind> {
        self.list.iter().filter(|queue| queue.length.is_worth_a_wake_up()).map(|queue| queue.kind)
    }

    pub(super) fn has_waiting(&self) -> bool {
        self.list.iter().any(|queue| queue.since().is_some())
    }

    /// For each [`Role`].
    pub(super) fn has_startable(&self) -> [bool; 2] {
        let occupancy = self.occupancy();
        [Role::Worker, Role::StandIn].map(|role| self.startable(role, occupancy).next().is_some())
    }

    pub(super) fn take_cancelled(&mut self) -> Vec<DueTask> {
        mem::take(&mut self.cancelled)
    }

    pub(super) fn admit(&mut self, kind: Kind) -> &mut KindQueue {
        let index = self.list.iter().position(|queue| queue.kind == kind).unwrap_or_else(|| {
            self.list.push(KindQueue::new(kind, self.workers));
            self.list.len() - 1
        });
        &mut self.list[index]
    }

    pub(super) fn offer(&mut self, kind: Kind, task: DueTask, now: Moment) -> Option<DueTask> {
        // One that left its shard just before a shutdown counts as started.
        let is_kept = self.keep.is_none_or(|keep| keep.allows(&task.entry));
        match self.list.iter_mut().find(|queue| queue.kind == kind) {
            Some(queue) if is_kept && queue.length.is_worth_a_wake_up() => {
                if queue.since().is_none() {
                    queue.served = queue.served.max(self.served);
                }
                queue.push(task, now, &mut self.cancelled);
                None
            }
            _ => Some(task),
        }
    }

    pub(super) fn take(
        &mut self,
        role: Role,
        now: Moment,
        claim: impl Fn(Kind) -> bool,
    ) -> Option<(DueTask, Mean)> {
        let end = |queue: &KindQueue| queue.served + queue.length.get();
        let occupancy = self.occupancy();
        let (index, _) = self.startable(role, occupancy).min_by_key(|(_, queue)| end(queue))?;
        let queue = &mut self.list[index];
        if !claim(queue.kind) {
            queue.running_elsewhere += 1; // A run that the watchdog has yet to see.
            return None;
        }
        let (group, length) = (queue.group(), queue.length);
        self.served = self.served.max(queue.served);
        // A kind that was held at its limit has saved nothing up either.
        queue.served = end(queue).max(self.served);
        let (running, workers) = (occupancy.load_of(queue).running + 1, self.workers);
        queue.running += 1;
        let task = queue.pop()?;
        self.limit_of(group)?.note_use(running, workers, now);
        Some((task, length))
    }

    pub(super) fn finish(&mut self, kind: Kind, origin: Origin, took: Option<u64>) {
        let Some(index) = self.list.iter().position(|queue| queue.kind == kind) else { return };
        let queue = &mut self.list[index];
        if origin == Origin::Backlog {
            let unused =
                queue.length.get().saturating_sub(Duration::from_micros(took.unwrap_or(0)));
            queue.served = queue.served.saturating_sub(unused);
        }
        took.into_iter().for_each(|took| queue.length.add(took));
        let may_leave = match origin {
            // The tasks that it has held up may not have come here yet.
            Origin::Shard => {
                queue.running_elsewhere = queue.running_elsewhere.saturating_sub(1);
                !queue.length.is_worth_a_wake_up()
            }
            Origin::Backlog => {
                queue.running -= 1;
                !queue.length.is_long()
            }
        };
        if may_leave && queue.running == 0 && queue.since().is_none() {
            self.list.swap_remove(index);
        }
    }

    pub(super) fn survey(&mut self, runs: &[Sighting], admit: bool) -> (Vec<Waiting>, Room) {
        for run in runs.iter().filter(|run| admit && run.so_far >= WORTH_A_WAKE_UP) {
            self.admit(run.kind);
        }
        for queue in &mut self.list {
            queue.note(runs);
            // Or a cancelled task would keep the watchdog looking, for as long as it has no thread.
            self.cancelled.extend(std::iter::from_fn(|| queue.pop_cancelled()));
        }
        let occupancy = self.occupancy();
        let long = self.list.iter().map(KindQueue::group).filter(|&group| group != Group::Short);
        let waiting = long.chain([Group::Short]).filter_map(|group| {
            let since = self.members(group).filter_map(KindQueue::since).min()?;
            let stuck =
                self.members(group).map(|queue| queue.stuck.min(queue.load().running)).sum();
            let load = occupancy.load_of(self.members(group).next()?);
            Some(Waiting { group, stuck, load, since })
        });
        (waiting.collect(), occupancy.room)
    }

    pub(super) fn set_limit(&mut self, group: Group, threads: usize) {
        self.limit_of(group).into_iter().for_each(|limit| limit.set(threads));
    }

    pub(super) fn restrict(&mut self, keep: Keep) -> Vec<DueTask> {
        self.keep = Some(self.keep.map_or(keep, |earlier| earlier.and(keep)));
        self.list.iter_mut().flat_map(|queue| queue.restrict(keep)).collect()
    }

    /// The queues that may start a task now, each with its index.
    fn startable(
        &self,
        role: Role,
        mut occupancy: Occupancy,
    ) -> impl Iterator<Item = (usize, &KindQueue)> {
        if role == Role::Worker {
            // The threads that fill the limit may share one core, while this worker's is free.
            occupancy.short.limit = usize::MAX;
        }
        // Many kinds may be short, and they all get the same answer.
        let may_start = move |load| policy::startable([load], occupancy.room) > 0;
        let short_may_start = may_start(occupancy.short);
        self.list.iter().enumerate().filter(move |(_, queue)| {
            queue.since().is_some()
                && if queue.length.is_long() { may_start(queue.load()) } else { short_may_start }
        })
    }

    fn members(&self, group: Group) -> impl Iterator<Item = &KindQueue> {
        self.list.iter().filter(move |queue| queue.group() == group)
    }

    fn limit_of(&mut self, group: Group) -> Option<&mut ThreadLimit> {
        let Group::Long(kind) = group else { return Some(&mut self.short_limit) };
        self.list.iter_mut().find(|queue| queue.kind == kind).map(|queue| &mut queue.limit)
    }

    fn occupancy(&self) -> Occupancy {
        let mut short =
            Load { waiting: 0, running: 0, limit: self.short_limit.get(), computes: false };
        let (mut long, mut computing) = (0, 0);
        for queue in &self.list {
            let load = queue.load();
            if queue.length.is_long() {
                long += load.running;
                computing += if load.computes { load.running } else { 0 };
            } else {
                short.waiting += load.waiting;
                short.running += load.running;
            }
        }
        let for_computing = policy::COMPUTING_THREADS_PER_WORKER * self.workers;
        let room = Room {
            in_all: self.slow_thread_limit.saturating_sub(short.running + long),
            for_computing: for_computing.saturating_sub(computing),
        };
        Occupancy { room, short }
    }
}

/// What the runs of all kinds add up to. It takes a pass over the kinds, so each call finds it only once.
#[derive(Clone, Copy)]
struct Occupancy {
    room: Room,
    short: Load,
}

impl Occupancy {
    /// The load of the group that `queue` belongs to.
    fn load_of(self, queue: &KindQueue) -> Load {
        if queue.length.is_long() { queue.load() } else { self.short }
    }
}
