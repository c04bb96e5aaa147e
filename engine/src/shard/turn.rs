//! A turn: the work that a pool or a driver does on a shard, under its lock.

use super::common::Order;
use super::inbox::{Batch, Gate, Inbox};
use super::ready::Side;
use super::segment::Segment;
use super::shutdown::Evicted;
use super::timers::SortedTimers;
use super::{BATCH, Inboxes, Locked, Shard};
use crate::clock::Moment;
use crate::entry::{EntryType, Firing, Queued, Reference};
use crate::panics::PanicHandler;
use crate::sync::{Arc, MutexGuard, lock};
use crate::wheel::Budget;
use std::mem;

/// What came of [`Shard::advance`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn {
    pub(crate) woken: usize,
    /// When the shard next has work, as far as it knew before it called any waker.
    pub(crate) next_work: Moment,
}

impl Shard {
    /// Takes one turn: reads the inboxes, sorts the segments whose time has come, makes due tasks
    /// ready and wakes due alarms, each within a budget. While there is more to do, the wake time is
    /// not raised past `now`.
    pub(crate) fn advance(&self, now: Moment, panics: &PanicHandler) -> Turn {
        self.turn(lock(&self.locked), Side::Main, now, panics)
    }

    /// Takes a turn that fills the ready queue of `side`, unless another thread is taking one.
    pub(crate) fn try_advance(
        &self,
        side: Side,
        now: Moment,
        panics: &PanicHandler,
    ) -> Option<Turn> {
        Some(self.turn(self.locked.try_lock().ok()?, side, now, panics))
    }

    fn turn(
        &self,
        mut guard: MutexGuard<'_, Locked>,
        side: Side,
        now: Moment,
        panics: &PanicHandler,
    ) -> Turn {
        let (locked, order) = (&mut *guard, self.common.order);
        // The first task can only be told from the rest when all that might be first are sorted.
        let is_strict = order == Order::Strict;
        self.read_inboxes(locked, if is_strict { usize::MAX } else { BATCH }, BATCH);
        locked.sort(now, Moment::NEVER, BATCH);
        if is_strict {
            locked.sort(now, now, usize::MAX);
        }

        let (ready, filler) = (&self.ready[side as usize], &mut locked.fillers[side as usize]);
        if ready.is_empty() || !is_strict && side == Side::Main {
            let budget = Budget { due: ready.room(filler, now), moves: BATCH };
            locked.timers.expire(now, order, budget, |task| ready.push(filler, task));
        }
        locked.sort_ahead();
        let evicted = mem::take(&mut locked.timers.evicted);

        let mut next_work = locked.next_work();
        let is_done = next_work > now;
        // Raising the wake time to now tells the watchdog that the shard is attended to.
        self.raise_wake_time(next_work.max(now));
        // The raise may have overwritten a producer's request, whose push this second read finds. If work
        // is left, the raise goes no further than now, and so has overwritten no request for a later turn.
        if is_done && self.read_inboxes(locked, BATCH, BATCH) {
            next_work = locked.next_work();
        }
        let mut aftermath = mem::take(&mut locked.timers.aftermath);
        drop(guard);
        if is_done {
            self.request(next_work.max(now));
        }

        let is_fired = |(_, firing): &&(_, Firing)| matches!(firing, Firing::Fired(_));
        let woken = aftermath.alarms.iter().filter(is_fired).count();
        if woken > 0 {
            let alarms = EntryType::Alarm as usize;
            self.with_producer(|producer| producer.counters.expired[alarms].add(woken as u64));
        }
        for (alarm, firing) in aftermath.alarms.drain(..) {
            drop(alarm); // First, so that the woken task, which has allocated the alarm, also frees it.
            if let Firing::Fired(waker) = firing {
                panics.contain(|| waker.wake());
            }
        }
        Evicted::new(self, evicted).cancel(panics);
        Turn { woken, next_work }
    }

    /// Takes in all the segments, and so many notices of each sort. Returns whether it found any.
    fn read_inboxes(&self, locked: &mut Locked, moved: usize, cancelled: usize) -> bool {
        let Locked { unsorted, timers, gate, .. } = locked;
        // Oldest first, so that alarms with equal deadlines tend to wake in the order they were set.
        let segments: Vec<_> = self.inboxes.segments.take(*gate).collect();
        let Inboxes { moved: moves, cancelled: cancels, .. } = &*self.inboxes;
        let found = segments.len()
            + read_notices(moves, *gate, &mut locked.moved, moved, timers)
            + read_notices(cancels, *gate, &mut locked.cancelled, cancelled, timers);
        for segment in segments.into_iter().rev() {
            unsorted.receive(segment);
        }
        if *gate != Gate::Open {
            // Otherwise a shutdown would wait for the sort times, to see which timers it keeps.
            locked.sort(Moment::NEVER, Moment::NEVER, usize::MAX);
        }
        found > 0
    }

    /// Calls `work` under the lock, and then asks for a turn when the shard has work.
    pub(super) fn with_locked<R>(&self, work: impl FnOnce(&mut Locked) -> R) -> R {
        let mut locked = lock(&self.locked);
        let (result, next_work) = (work(&mut locked), locked.next_work());
        let _freed_after_the_unlock = mem::take(&mut locked.timers.aftermath);
        drop(locked);
        self.request(next_work);
        result
    }

    /// Like [`with_locked`](Self::with_locked), after every timer that has reached the shard has been sorted.
    pub(super) fn inspect<R>(&self, gate: Gate, work: impl FnOnce(&mut Locked) -> R) -> R {
        self.with_locked(|locked| {
            self.sort_all(locked, gate);
            work(locked)
        })
    }

    fn sort_all(&self, locked: &mut Locked, gate: Gate) {
        locked.gate = locked.gate.max(gate);
        self.read_inboxes(locked, usize::MAX, usize::MAX);
        locked.sort(Moment::NEVER, Moment::NEVER, usize::MAX);
    }

    /// The waiting tasks whose deadlines are estimates.
    pub(crate) fn estimates(&self) -> Vec<Reference> {
        self.inspect(Gate::Open, |locked| {
            let tasks = locked.timers.iter().filter(|entry| entry.is_estimate());
            tasks.map(|task| task.share()).collect()
        })
    }

    /// For whoever moves a simulated clock: the wake time, brought up to date. `None` if no timer will
    /// ever be due.
    pub(crate) fn next_wake_time(&self) -> Option<Moment> {
        let now = self.common.clock.moment();
        let next_work = |locked: &mut Locked| {
            self.sort_all(locked, Gate::Open);
            let next_work = locked.next_work();
            let mut deadlines = locked.timers.iter().map(|entry| entry.deadline_hint());
            (next_work <= now || deadlines.any(|at| at < Moment::NEVER)).then_some(next_work)
        };
        let mut locked = lock(&self.locked);
        // A wake time that a cancelled timer has left behind would hide any later one from the driver.
        self.raise_wake_time(next_work(&mut locked).unwrap_or(Moment::NEVER));
        let next_work = next_work(&mut locked);
        let _freed_after_the_unlock = mem::take(&mut locked.timers.aftermath);
        drop(locked);
        next_work.inspect(|&time| self.request(time))
    }

    /// A guess at the wake time that a turn at `now` would leave.
    #[allow(dead_code, reason = "only a runtime's driver asks, and that is a feature")]
    pub(crate) fn wake_time_after(&self, now: Moment) -> Moment {
        let (mut locked, budget) = (lock(&self.locked), Budget { due: BATCH, moves: BATCH });
        locked.timers.next_work_after(now, budget).min(locked.next_intake())
    }
}

/// Finishes the batch that an earlier turn has left, and then takes the inbox once. Returns how many
/// notices it has dealt with. If the count is below `limit`, nothing that was pushed before is left.
fn read_notices(
    inbox: &Inbox<Queued>,
    gate: Gate,
    batch: &mut Batch<Queued>,
    limit: usize,
    timers: &mut SortedTimers,
) -> usize {
    let mut count = batch.take(limit).map(|notice| timers.receive(notice)).count();
    if batch.is_empty() {
        *batch = inbox.take(gate);
        count += batch.take(limit).map(|notice| timers.receive(notice)).count();
    }
    count
}

impl Locked {
    /// Sorts the segments whose time has come by `now`, and that have a deadline by `limit`.
    fn sort(&mut self, now: Moment, limit: Moment, budget: usize) {
        self.unsorted.review(now, budget);
        self.sort_from(budget, |locked| locked.unsorted.pop(limit));
    }

    /// Sorts the nearly empty segments that the shard would next wake for.
    fn sort_ahead(&mut self) {
        self.sort_from(BATCH, |locked| locked.unsorted.pop_nearly_empty(locked.timers.next_work()));
    }

    /// Sorts segments until about `budget` timers have been taken. Each segment counts as one more.
    fn sort_from(
        &mut self,
        budget: usize,
        mut next: impl FnMut(&mut Self) -> Option<Arc<Segment>>,
    ) {
        let mut spent = 0;
        while spent < budget {
            let Some(segment) = next(self) else { return };
            spent += 1;
            segment.take(|found| {
                spent += 1;
                self.timers.take_in(found);
            });
            self.timers.aftermath.segments.push(segment);
        }
    }

    /// When there is next something to sort, or a notice to deal with.
    fn next_intake(&self) -> Moment {
        if self.moved.is_empty() && self.cancelled.is_empty() {
            self.unsorted.next_work()
        } else {
            Moment::ZERO
        }
    }

    fn next_work(&self) -> Moment {
        self.timers.next_work().min(self.next_intake())
    }
}
