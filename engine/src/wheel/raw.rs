//! The wheel itself, for any unit of time and any [`ItemStore`].
#![cfg_attr(not(feature = "collections"), allow(dead_code, reason = "the shards use only a part"))]

use super::geometry::{SLOTS, SlotId, SlotSet};
use super::slots::Slots;
use super::store::{ItemStore, Place, Time};

/// A slot is large once it takes another chunk with this many items in it. Sorting fewer at their
/// deadline takes a microsecond or two, which is less than a wake-up for a cascade costs.
const LARGE: u32 = 128;

/// How much one call may do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    /// Items handed out.
    pub(crate) due: usize,
    /// Items moved from one slot to another.
    pub(crate) moves: usize,
}

impl Budget {
    pub(crate) const UNLIMITED: Self = Self { due: usize::MAX, moves: usize::MAX };

    #[inline]
    pub(super) fn is_spent(self) -> bool {
        self.due == 0 || self.moves == 0
    }
}

/// A large slot that [`RawWheel::cascade`] has yet to move down.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cascade {
    slot: SlotId,
    /// When the cascade can begin.
    pub(crate) from: Time,
    /// When the slot's first item may be due.
    pub(crate) until: Time,
    pub(crate) items: usize,
}

#[derive(Clone)]
pub(crate) struct RawWheel<T> {
    /// How far the wheel has turned. Never past the `earliest` of any slot.
    cursor: Time,
    slots: Slots<T>,
    /// For each filled slot, a lower bound of its deadlines as they were last read, which lies
    /// within the slot. For an empty one, [`Time::MAX`].
    earliest: Box<[Time; SLOTS]>,
    filled: SlotSet,
    /// The slots above the lowest level that have been [`LARGE`] since they were last empty.
    large: SlotSet,
}

impl<T> RawWheel<T> {
    pub(crate) fn new(now: Time) -> Self {
        Self {
            cursor: now,
            slots: Slots::new(),
            earliest: Box::new([Time::MAX; SLOTS]),
            filled: SlotSet::default(),
            large: SlotSet::default(),
        }
    }

    /// Returns the item's place, and first tells `record`, for items that keep it themselves. An
    /// overdue item counts as due at the cursor.
    #[inline(always)]
    pub(crate) fn insert(
        &mut self,
        item: T,
        deadline: Time,
        record: impl FnOnce(&T, Place),
    ) -> Place {
        let deadline = deadline.max(self.cursor);
        let slot = SlotId::of(deadline, self.cursor);
        let earliest = &mut self.earliest[slot.index()];
        *earliest = deadline.min(*earliest);
        debug_assert_eq!(SlotId::of(*earliest, self.cursor), slot, "a stale lower bound");
        let place = self.slots.push(slot, item, record);
        // A slot becomes filled or large only when it takes a new chunk, so other inserts can leave
        // the bitmaps alone.
        if place.begins_chunk() {
            self.mark(slot);
        }
        place
    }

    /// `place` must be the last one that was recorded for an item that is still in the wheel. That
    /// item is returned, unchecked so that a caller who ignores it does not pay for loading it.
    #[inline(always)]
    pub(crate) fn remove(&mut self, place: Place, store: &mut impl ItemStore<T>) -> Option<T> {
        let (item, slot) = self.slots.remove(place, store);
        self.unmark_if_empty(slot);
        item
    }

    /// Hands out the items that are due at `now`, earliest first to within [`ItemStore::DISORDER`].
    ///
    /// Unless the budget runs out, this turns the wheel to `now`, which must not be before the cursor.
    #[inline]
    pub(crate) fn expire<S: ItemStore<T>>(
        &mut self,
        now: Time,
        budget: &mut Budget,
        store: &mut S,
        mut due: impl FnMut(T),
    ) {
        debug_assert!(self.cursor <= now);
        while !budget.is_spent() {
            let Some((earliest, slot)) = self.first().filter(|first| first.0 <= now) else {
                self.cursor = now;
                return;
            };
            debug_assert!(self.cursor <= earliest, "the cursor has passed a filled slot");
            self.cursor = earliest;
            let due_by = now.min(Time(earliest.0.saturating_add(S::DISORDER)));
            while !budget.is_spent() {
                let Some(item) = self.slots.pop(slot, store) else { break };
                let deadline = store.deadline(&item);
                if deadline <= due_by {
                    budget.due -= 1;
                    due(item);
                } else {
                    budget.moves -= 1;
                    self.move_out(slot, item, deadline, store);
                }
            }
            self.unmark_if_empty(slot);
        }
    }

    /// The item with the first deadline, unless that is after `limit`. The item stays in the wheel,
    /// which may turn as far as its deadline.
    pub(crate) fn peek(&mut self, limit: Time, store: &mut impl ItemStore<T>) -> Option<&T> {
        loop {
            let (earliest, slot) = self.first().filter(|first| first.0 <= limit)?;
            self.cursor = earliest;
            while self.slots.len(slot) > 0 {
                let deadline = store.deadline(self.slots.oldest(slot));
                if deadline <= earliest {
                    return Some(self.slots.oldest(slot));
                }
                let item = self.slots.pop(slot, store).expect("just seen");
                self.move_out(slot, item, deadline, store);
            }
            self.unmark(slot);
        }
    }

    /// Moves up to `moves` items down from large slots, ahead of their time.
    pub(crate) fn cascade(&mut self, mut moves: usize, store: &mut impl ItemStore<T>) {
        while moves > 0 {
            let next = self.cascades().find(|cascade| cascade.from <= self.cursor);
            let Some(Cascade { slot, .. }) = next else { return };
            while moves > 0 {
                let Some(item) = self.slots.pop(slot, store) else { break };
                let deadline = store.deadline(&item);
                self.move_out(slot, item, deadline, store);
                moves -= 1;
            }
            self.unmark_if_empty(slot);
        }
    }

    /// No deadline is before this bound, which is exact until an item is removed or postponed.
    #[inline]
    pub(crate) fn earliest(&self) -> Option<Time> {
        self.first().map(|(earliest, _)| earliest)
    }

    /// The next cascade of each level, lowest level first.
    #[inline]
    pub(crate) fn cascades(&self) -> impl Iterator<Item = Cascade> {
        self.large.firsts(self.cursor).map(|slot| {
            let (until, items) = (self.earliest[slot.index()], self.slots.len(slot) as usize);
            debug_assert!(items > 0, "an empty slot is marked as large");
            Cascade { slot, from: slot.cascades_from(until), until, items }
        })
    }

    /// Every item, in no particular order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.slots.iter()
    }

    /// Takes out every item that `pick` wants. The others keep their order.
    pub(crate) fn extract(
        &mut self,
        store: &mut impl ItemStore<T>,
        mut pick: impl FnMut(&T) -> bool,
    ) -> Vec<T> {
        let mut picked = Vec::new();
        for slot in SlotId::all() {
            for _ in 0..self.slots.len(slot) {
                let item = self.slots.pop(slot, store).expect("counted above");
                if pick(&item) {
                    picked.push(item);
                } else {
                    self.slots.push(slot, item, |item, place| store.set_place(item, place));
                }
            }
            self.unmark_if_empty(slot);
        }
        picked
    }

    #[inline]
    pub(crate) fn cursor(&self) -> Time {
        self.cursor
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.filled.is_empty()
    }

    /// Turns an empty wheel back to time zero.
    pub(crate) fn rewind(&mut self) {
        debug_assert!(self.is_empty());
        self.cursor = Time(0);
    }

    #[inline(always)]
    fn move_out(&mut self, slot: SlotId, item: T, deadline: Time, store: &mut impl ItemStore<T>) {
        // If an item could return to the same slot, emptying that slot would never end.
        debug_assert_ne!(SlotId::of(deadline.max(self.cursor), self.cursor), slot);
        self.insert(item, deadline, |item, place| store.set_place(item, place));
    }

    #[cold]
    fn mark(&mut self, slot: SlotId) {
        self.filled.insert(slot);
        if self.slots.len(slot) > LARGE && slot.level() > 0 {
            self.large.insert(slot);
        }
    }

    #[inline(always)]
    fn unmark_if_empty(&mut self, slot: SlotId) {
        if self.slots.len(slot) == 0 {
            self.unmark(slot);
        }
    }

    #[cold]
    fn unmark(&mut self, slot: SlotId) {
        self.earliest[slot.index()] = Time::MAX;
        self.filled.remove(slot);
        self.large.remove(slot);
    }

    /// The slot that may hold the earliest deadline, and that deadline.
    #[inline]
    fn first(&self) -> Option<(Time, SlotId)> {
        let firsts = self.filled.firsts(self.cursor);
        firsts.map(|slot| (self.earliest[slot.index()], slot)).min_by_key(|first| first.0)
    }
}
