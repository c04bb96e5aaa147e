//! The part of a shard that only the holder of its claim sees: the wheels and the counts.

use super::common::Order;
use super::keep::Keep;
use crate::clock::Moment;
use crate::entry::{Arrival, Cancellation, Entry, Held, Kind, Queued, Shared};
use crate::wheel::{Budget, Item, Place, Wheel};
use std::collections::BTreeMap;
use std::mem;
use std::task::Waker;

/// The place of an entry that the shard has seen, but does not have in a wheel.
const UNFILED: u32 = Place::LIMIT;

/// Breaks ties between equal deadlines. Given when the shard takes the entry in, and kept by resets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Sequence(u64);

struct Filed {
    entry: Held,
    sequence: Sequence,
}

impl Filed {
    #[inline]
    fn unfile(self) -> Held {
        self.entry.set_place(UNFILED);
        self.entry
    }
}

impl Item for Filed {
    #[inline]
    fn deadline(&self) -> Moment {
        self.entry.deadline_hint()
    }

    #[inline]
    fn set_place(&self, place: Place) {
        self.entry.set_place(place.0);
    }

    #[inline]
    fn prefetch(&self) {
        self.entry.prefetch();
    }
}

pub(super) struct Agenda {
    /// Due tasks that do not fit into the ring stay here, where a cancel still removes them.
    tasks: Wheel<Filed>,
    /// Apart from the tasks, so that a waker never waits behind closures.
    alarms: Wheel<Filed>,
    /// Under [`Order::Strict`], due tasks pass through here to be sorted.
    sorted: BTreeMap<(Moment, Sequence), Held>,
    last_sequence: u64,
    keep: Option<Keep>,
    /// Turned away by `keep`. To be cancelled outside the claim, since that runs user code.
    evicted: Vec<Held>,
    pub(super) scheduled: u64,
    pub(super) cancelled: u64,
}

impl Agenda {
    pub(super) fn new(now: Moment) -> Self {
        Self {
            tasks: Wheel::new(now),
            alarms: Wheel::new(now),
            sorted: BTreeMap::new(),
            last_sequence: 0,
            keep: None,
            evicted: Vec::new(),
            scheduled: 0,
            cancelled: 0,
        }
    }

    /// Acts on an entry from the inbox: new, cancelled, reset to earlier, or back from a run.
    #[inline]
    pub(super) fn receive(&mut self, notice: Queued) {
        let kind = notice.kind();
        let is_task = u64::from(kind != Kind::Alarm);
        let (filed, sequence) = match notice.place() {
            place if place < Place::LIMIT => {
                let Filed { entry, sequence } = self.wheel(kind).remove(Place(place));
                (Some(entry), sequence)
            }
            place => {
                self.scheduled += is_task & u64::from(place == Entry::FRESH);
                (None, self.next_sequence())
            }
        };
        match notice.arrive(filed) {
            Arrival::Waiting(entry) => self.file(kind, Filed { entry, sequence }),
            Arrival::Cancelled => self.cancelled += is_task,
            Arrival::Elsewhere => {}
        }
    }

    /// Files a new task that has not been through the inbox. Only before a shutdown. Returns when the
    /// shard needs advancing on its account.
    #[inline]
    pub(super) fn add(&mut self, entry: Held) -> Moment {
        self.scheduled += 1;
        let sequence = self.next_sequence();
        self.tasks.insert(Filed { entry, sequence });
        self.tasks.next_work()
    }

    /// Cancels a task and removes it in one step, if it is filed and has no news in the inbox.
    #[inline]
    pub(super) fn strike<'a>(&mut self, task: &'a Entry) -> Option<Cancellation<'a>> {
        // A task that was cancelled and removed keeps its last place.
        let place = Some(task.place()).filter(|&at| at < Place::LIMIT && !task.is_finished())?;
        let Filed { entry, sequence } = self.tasks.remove(Place(place));
        match task.cancel_held(entry) {
            Ok(cancellation) => {
                self.cancelled += 1;
                Some(cancellation)
            }
            Err(entry) => {
                self.put_back(Filed { entry, sequence });
                None
            }
        }
    }

    #[cold]
    fn put_back(&mut self, task: Filed) {
        self.tasks.insert(task);
    }

    #[inline]
    fn next_sequence(&mut self) -> Sequence {
        self.last_sequence += 1;
        Sequence(self.last_sequence)
    }

    /// Takes back a task that was handed out but not started. It goes ahead of its ties.
    pub(super) fn take_back(&mut self, entry: Held) {
        self.file(entry.kind(), Filed { entry, sequence: Sequence(0) });
    }

    /// Fires due alarms and collects their wakers.
    pub(super) fn expire_alarms(&mut self, now: Moment, budget: Budget, wakers: &mut Vec<Waker>) {
        let mut postponed = Vec::new();
        self.alarms.expire(now, budget, |alarm| {
            let sequence = alarm.sequence;
            match alarm.unfile().fire(now) {
                Ok(waker) => wakers.extend(waker),
                Err(entry) => postponed.push(Filed { entry, sequence }),
            }
        });
        postponed.into_iter().for_each(|alarm| self.alarms.insert(alarm));
    }

    /// Hands out due tasks: under [`Order::Strict`], only the very first.
    #[inline]
    pub(super) fn expire_tasks(
        &mut self,
        now: Moment,
        order: Order,
        budget: Budget,
        mut due: impl FnMut(Held),
    ) {
        match order {
            Order::Loose => self.tasks.expire(now, budget, |task| due(task.unfile())),
            Order::Strict if budget.due > 0 => self.first_due(now).into_iter().for_each(due),
            Order::Strict => {}
        }
    }

    fn first_due(&mut self, now: Moment) -> Option<Held> {
        loop {
            self.tasks.expire(now, Budget::UNLIMITED, |task| {
                self.sorted.insert((task.deadline(), task.sequence), task.unfile());
            });
            let first = self.sorted.first_entry().filter(|first| first.key().0 <= now)?;
            let ((deadline, sequence), entry) = first.remove_entry();
            if entry.deadline_hint() <= deadline {
                return Some(entry);
            }
            self.file(entry.kind(), Filed { entry, sequence });
        }
    }

    pub(super) fn next_alarm(&self) -> Moment {
        self.alarms.next_work()
    }

    /// When the shard next needs advancing, going by what has been filed.
    pub(super) fn next_work(&self) -> Moment {
        if !self.evicted.is_empty() {
            return Moment::ZERO;
        }
        let sorted = self.sorted.first_key_value().map_or(Moment::NEVER, |(key, _)| key.0);
        self.tasks.next_work().min(self.next_alarm()).min(sorted)
    }

    /// Evicts what `keep` does not allow, now and from now on. Earlier limits stay in force.
    pub(super) fn restrict(&mut self, keep: Keep) {
        let keep = self.keep.map_or(keep, |earlier| earlier.and(keep));
        self.keep = Some(keep);
        for ((_, sequence), entry) in mem::take(&mut self.sorted) {
            self.tasks.insert(Filed { entry, sequence });
        }
        for wheel in [&mut self.tasks, &mut self.alarms] {
            let mut unwanted = wheel.extract(|filed| !keep.allows(&filed.entry));
            unwanted.sort_by_cached_key(|filed| (filed.deadline(), filed.sequence));
            self.evicted.extend(unwanted.into_iter().map(Filed::unfile));
        }
    }

    pub(super) fn take_evicted(&mut self) -> Vec<Held> {
        mem::take(&mut self.evicted)
    }

    /// Every entry that is filed.
    pub(super) fn entries(&self) -> impl Iterator<Item = &Held> {
        let filed = self.tasks.iter().chain(self.alarms.iter());
        filed.map(|filed| &filed.entry).chain(self.sorted.values())
    }

    pub(super) fn wall_clock_entries(&self) -> Vec<Shared> {
        self.entries()
            .filter(|entry| entry.follows_wall_clock())
            .map(|entry| entry.share())
            .collect()
    }

    #[inline]
    fn file(&mut self, kind: Kind, filed: Filed) {
        if self.keep.is_some_and(|keep| !keep.allows(&filed.entry)) {
            self.evicted.push(filed.unfile());
        } else {
            self.wheel(kind).insert(filed);
        }
    }

    #[inline]
    fn wheel(&mut self, kind: Kind) -> &mut Wheel<Filed> {
        if kind == Kind::Alarm { &mut self.alarms } else { &mut self.tasks }
    }
}
