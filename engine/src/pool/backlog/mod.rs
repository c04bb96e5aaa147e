//! Due tasks of the kinds that have held a shard up, in one queue for each kind.
//!
//! They are moved here as they come out of a shard, so that other tasks never wait behind them. Any
//! thread that has nothing else to do takes one.
//!
//! # Lock order
//!
//! No other lock is taken under the backlog's, and the backlog's is not taken under a shard's. A
//! shutdown needs both, and first takes the tasks out of here and only then locks the shards.

mod queue;
mod queues;

pub(super) use queues::Waiting;

use super::policy::{Group, Mean, Role, Room, WORTH_A_WAKE_UP};
use crate::clock::Moment;
use crate::entry::Kind;
use crate::shard::Keep;
use crate::state::DueTask;
use crate::sync::lock;
use queues::Queues;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

/// The atomics are relaxed hints that save taking the lock, under which they are written.
pub(super) struct Backlog {
    queues: Mutex<Queues>,
    /// A Bloom filter of the kinds that belong here, so that most others pass with one load.
    kinds: AtomicU64,
    has_waiting: AtomicBool,
    /// For each [`Role`].
    has_startable: [AtomicBool; 2],
}

/// A run that the watchdog has seen under way.
pub(super) struct Sighting {
    pub(super) kind: Kind,
    pub(super) so_far: Duration,
    pub(super) origin: Origin,
    /// The run is blocked, or has computed for so long that it may never end.
    pub(super) is_stuck: bool,
}

/// Where a thread has taken its task from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Shard,
    Backlog,
}

impl Backlog {
    pub(super) fn new(workers: usize, max_threads: usize) -> Self {
        Self {
            queues: Mutex::new(Queues::new(workers, max_threads)),
            kinds: AtomicU64::new(0),
            has_waiting: AtomicBool::new(false),
            has_startable: Default::default(),
        }
    }

    pub(super) fn has_waiting(&self) -> bool {
        self.has_waiting.load(Relaxed)
    }

    pub(super) fn has_startable(&self, role: Role) -> bool {
        self.has_startable[role as usize].load(Relaxed)
    }

    /// Keeps a task if its kind belongs here, and otherwise gives it back to be run.
    #[inline]
    pub(super) fn offer(&self, kind: Kind, task: DueTask, now: Moment) -> Option<DueTask> {
        if self.may_have(kind) {
            self.change(|queues| queues.offer(kind, task, now))
        } else {
            Some(task)
        }
    }

    /// Keeps a task whose kind has no thread to spare. After a shutdown it may give it back instead.
    #[cold]
    pub(super) fn admit(&self, kind: Kind, task: DueTask, now: Moment) -> Option<DueTask> {
        self.change(|queues| {
            queues.admit(kind).length.raise_to(WORTH_A_WAKE_UP);
            queues.offer(kind, task, now)
        })
    }

    /// Takes a task that may start and whose kind the caller can `claim`. Tells how long the runs of that kind usually are.
    pub(super) fn take(
        &self,
        role: Role,
        now: Moment,
        claim: impl Fn(Kind) -> bool,
    ) -> Option<(DueTask, Mean)> {
        self.has_startable(role).then(|| self.change(|queues| queues.take(role, now, claim)))?
    }

    /// Must follow every task that was taken from here. `took` is in microseconds, and `None` if it did not run after all.
    #[inline(always)]
    pub(super) fn finish(&self, kind: Kind, origin: Origin, took: Option<u64>) {
        if origin == Origin::Backlog || self.may_have(kind) {
            self.change(|queues| queues.finish(kind, origin, took));
        }
    }

    /// Takes note of the runs that are under way, and with `admit`, takes in their kinds. Returns the
    /// groups that have tasks waiting, and how many more threads they may occupy.
    pub(super) fn survey(&self, runs: &[Sighting], admit: bool) -> (Vec<Waiting>, Room) {
        self.change(|queues| queues.survey(runs, admit))
    }

    pub(super) fn set_limits(&self, limits: impl Iterator<Item = (Group, usize)>) {
        self.change(|queues| limits.for_each(|(group, limit)| queues.set_limit(group, limit)));
    }

    /// Takes out the tasks that `keep` does not allow, and lets no more of them in.
    pub(super) fn restrict(&self, keep: Keep) -> Vec<DueTask> {
        self.change(|queues| queues.restrict(keep))
    }

    /// Makes a change under the lock, and brings the hints up to date.
    fn change<R>(&self, change: impl FnOnce(&mut Queues) -> R) -> R {
        let mut queues = lock(&self.queues);
        let result = change(&mut queues);
        self.kinds.store(queues.admitted().map(bit_of).fold(0, |bits, bit| bits | bit), Relaxed);
        for (hint, has_startable) in self.has_startable.iter().zip(queues.has_startable()) {
            hint.store(has_startable, Relaxed);
        }
        self.has_waiting.store(queues.has_waiting(), Relaxed);
        let cancelled = queues.take_cancelled();
        drop(queues);
        drop(cancelled); // After the unlock, because a free can wait for a preempted producer.
        result
    }

    #[inline]
    fn may_have(&self, kind: Kind) -> bool {
        self.kinds.load(Relaxed) & bit_of(kind) != 0
    }
}

/// Fibonacci hashing.
#[inline]
fn bit_of(kind: Kind) -> u64 {
    1 << ((kind.0 as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - u64::BITS.ilog2()))
}

#[test]
fn only_the_kinds_that_are_here_need_the_lock() {
    let backlog = Backlog::new(2, 2);
    let slow =
        Sighting { kind: Kind(1), so_far: super::GRACE, origin: Origin::Shard, is_stuck: false };
    backlog.survey(&[slow], true);
    assert_eq!([Kind(1), Kind(2)].map(|kind| backlog.may_have(kind)), [true, false]);
}
