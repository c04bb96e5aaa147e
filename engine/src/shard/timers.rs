//! The timers that a shard has sorted.

use super::common::Order;
use super::segment::Segment;
use super::shutdown::Keep;
use crate::clock::Moment;
use crate::entry::{Entry, EntryType, Firing, Found, Held, Queued, Reference, Sequence};
use crate::sync::Arc;
use crate::wheel::{Budget, ItemStore, Place, Time, Wheel};
use std::collections::BTreeMap;
use std::mem;

/// The wheel's view of entries, which keep their own deadlines and places.
struct Entries;

impl ItemStore<Held> for Entries {
    /// A wider span would spare more timers a second insertion, and start them further out of order.
    const DISORDER: u64 = 64;

    #[inline]
    fn deadline(&self, entry: &Held) -> Time {
        Time(entry.deadline_hint().micros())
    }

    #[inline]
    fn set_place(&mut self, entry: &Held, place: Place) {
        entry.set_place(place.0);
    }

    #[inline]
    fn prefetch(&self, entry: &Held) {
        entry.prefetch();
    }
}

/// Marks an entry that has left its wheel, so that a notice does not look for it there.
#[inline]
fn removed(entry: Held) -> Held {
    entry.set_place(Entry::NOWHERE);
    entry
}

/// What a turn takes out from under the lock, to deal with afterwards.
///
/// Whatever may be freed goes here too, because an allocator can wait for a preempted producer. Under
/// the lock, such a wait would keep every other thread from taking the shard over.
#[derive(Default)]
pub(super) struct Aftermath {
    /// Alarms that have left the wheel for good, each with what came of it.
    pub(super) alarms: Vec<(Held, Firing)>,
    pub(super) segments: Vec<Arc<Segment>>,
    leftovers: Vec<Reference>,
}

pub(super) struct SortedTimers {
    /// Due tasks that do not fit into the ready queue stay here, where a cancel still removes them.
    wheel: Wheel<Held, Entries>,
    /// Under [`Order::Strict`], due tasks pass through here to be put in order. Notices do not reach
    /// them, so no key is ever in the future.
    in_order: BTreeMap<(Moment, Sequence), Held>,
    keep: Option<Keep>,
    pub(super) aftermath: Aftermath,
    /// The entries that `keep` has turned away. They are cancelled outside the lock, because a cancel runs
    /// user code.
    pub(super) evicted: Vec<Held>,
    /// The evicted one-shots that `shutdown_now` will come for.
    pub(super) unstarted: Vec<Held>,
}

impl SortedTimers {
    pub(super) fn new(now: Moment) -> Self {
        Self {
            wheel: Wheel::new(now, Entries),
            in_order: BTreeMap::new(),
            keep: None,
            aftermath: Aftermath::default(),
            evicted: Vec::new(),
            unstarted: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn insert(&mut self, entry: Held) {
        match self.keep {
            Some(keep) if !keep.allows(&entry) => self.evict(keep, entry),
            _ => self.wheel.insert(entry),
        }
    }

    /// Acts on an entry from an inbox: cancelled, reset to earlier, or back from a run.
    #[inline]
    pub(super) fn receive(&mut self, notice: Queued) {
        let place = Some(notice.place()).filter(|&place| place != Entry::NOWHERE);
        let sorted = place.map(|place| self.wheel.remove(Place(place)));
        notice.arrive(sorted).into_iter().for_each(|found| self.take_in(found));
    }

    #[inline]
    pub(super) fn take_in(&mut self, found: Found) {
        match found {
            Found::Entry(entry) => self.insert(entry),
            Found::Leftover(reference) => self.aftermath.leftovers.push(reference),
        }
    }

    /// Fires the due alarms, and hands out the due tasks: under [`Order::Strict`], only the very first.
    #[inline]
    pub(super) fn expire(
        &mut self,
        now: Moment,
        order: Order,
        budget: Budget,
        mut due: impl FnMut(Held),
    ) {
        match order {
            Order::Loose => self.turn_wheel(now, budget, due),
            Order::Strict => self.first_due(now).into_iter().for_each(&mut due),
        }
    }

    #[inline]
    fn turn_wheel(&mut self, now: Moment, budget: Budget, mut due: impl FnMut(Held)) {
        let mut postponed = Vec::new();
        self.wheel.expire(now, budget, |entry| match entry.entry_type() {
            EntryType::Alarm => match entry.fire(now) {
                Firing::Postponed => postponed.push(entry),
                firing => self.aftermath.alarms.push((removed(entry), firing)),
            },
            EntryType::Once | EntryType::Repeating => due(removed(entry)),
        });
        postponed.into_iter().for_each(|alarm| self.insert(alarm));
    }

    fn first_due(&mut self, now: Moment) -> Option<Held> {
        // In virtual time, a task that waits may have turned the wheel past `now`.
        let latest = now.max(self.wheel.cursor());
        loop {
            let mut in_order = mem::take(&mut self.in_order);
            self.turn_wheel(now, Budget::UNLIMITED, |task| {
                // A reset may have postponed the task since the wheel looked, and another may bring
                // it back.
                let key = (task.deadline_hint().min(latest), task.sequence());
                let replaced = in_order.insert(key, task);
                debug_assert!(replaced.is_none(), "no two tasks have one sequence number");
            });
            self.in_order = in_order;
            let first = self.in_order.first_entry().filter(|first| first.key().0 <= now)?;
            let ((deadline, _), task) = first.remove_entry();
            if task.deadline_hint() <= deadline {
                return Some(task);
            }
            self.insert(task);
        }
    }

    /// When there is next something to expire, to cascade or to evict.
    pub(super) fn next_work(&self) -> Moment {
        if !self.evicted.is_empty() {
            return Moment::ZERO;
        }
        let in_order = self.in_order.first_key_value().map_or(Moment::NEVER, |(key, _)| key.0);
        self.wheel.next_work().min(in_order)
    }

    /// What [`next_work`](Self::next_work) will be once the timers that are due at `now` are gone. If
    /// they exceed `budget`, the answer is too early.
    pub(super) fn next_work_after(&mut self, now: Moment, budget: Budget) -> Moment {
        let mut due = Vec::new();
        self.wheel.expire(now, budget, |entry| due.push(entry));
        let next_work = self.next_work();
        due.into_iter().for_each(|entry| self.wheel.insert(entry));
        next_work
    }

    /// Evicts what `keep` does not allow, now and from now on. Earlier limits stay in force.
    pub(super) fn restrict(&mut self, keep: Keep) {
        let keep = self.keep.map_or(keep, |earlier| earlier.and(keep));
        self.keep = Some(keep);
        mem::take(&mut self.in_order).into_values().for_each(|task| self.insert(task));
        let unwanted = self.wheel.extract(|entry| !keep.allows(entry));
        unwanted.into_iter().for_each(|entry| self.evict(keep, entry));
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Held> {
        self.wheel.iter().chain(self.in_order.values())
    }

    #[cold]
    fn evict(&mut self, keep: Keep, entry: Held) {
        let list = if keep.hands_back(&entry) { &mut self.unstarted } else { &mut self.evicted };
        list.push(removed(entry));
    }
}
