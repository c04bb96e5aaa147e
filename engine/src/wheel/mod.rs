//! A hierarchical timing wheel, with no clock and no threads.
//!
//! Nine levels cover every [`Moment`], so nothing wraps around, and bitmaps find the next filled
//! slot, so nothing ticks. A slot knows a lower bound of its deadlines. A small slot is left alone
//! until that moment. A crowded one is moved down ahead of time and on a budget, between the items
//! that fall due meanwhile.

mod geometry;
mod item;
mod slots;

pub(crate) use item::{Item, Place};

use crate::clock::Moment;
use geometry::SlotSet;
use slots::{SlotId, Slots};

/// Sorting out this many items at their deadline takes a microsecond or two.
const CROWD: u32 = 128;

/// How much one call of [`Wheel::expire`] may do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    /// Items handed out.
    pub(crate) due: usize,
    /// Items moved from one slot to another.
    pub(crate) moves: usize,
}

impl Budget {
    pub(crate) const UNLIMITED: Self = Self { due: usize::MAX, moves: usize::MAX };

    fn is_spent(self) -> bool {
        self.due == 0 || self.moves == 0
    }
}

/// Whether an insert brought [`Wheel::next_work`] forward by more than its own deadline does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Inserted {
    Quietly,
    MakingACrowd,
}

pub(crate) struct Wheel<T> {
    /// How far the wheel has turned. Never past the `earliest` of a filled slot.
    cursor: Moment,
    slots: Slots<T>,
    /// For each slot: nothing in it is due before this.
    earliest: Box<[Moment]>,
    filled: SlotSet,
    /// The slots that have held a [`CROWD`] since they were last empty.
    crowded: SlotSet,
}

impl<T: Item> Wheel<T> {
    pub(crate) fn new(now: Moment) -> Self {
        Self {
            cursor: now,
            slots: Slots::new(geometry::SLOTS),
            earliest: vec![Moment::NEVER; geometry::SLOTS].into(),
            filled: SlotSet::default(),
            crowded: SlotSet::default(),
        }
    }

    #[inline]
    pub(crate) fn insert(&mut self, item: T) -> Inserted {
        self.file(item.deadline(), item)
    }

    /// # Panics
    /// If no item was last told `place`.
    #[inline]
    pub(crate) fn remove(&mut self, place: Place) -> T {
        let (item, slot) = self.slots.remove(place);
        if self.slots.len(slot) == 0 {
            self.vacate(slot);
        }
        item
    }

    /// Hands out the items that are due at `now`, earliest first, and then moves crowds down.
    ///
    /// Items that were overdue when they were inserted count as due at that time. The wheel never
    /// turns back: an earlier `now` than before counts as the same.
    pub(crate) fn expire(&mut self, now: Moment, mut budget: Budget, mut due: impl FnMut(T)) {
        let now = now.max(self.cursor);
        while !budget.is_spent() {
            let first = self.first();
            let limit = first.map_or(now, |(earliest, _)| earliest.min(now));
            self.cursor = self.cursor.max(limit);
            let is_ripe = |&(from, _): &(Moment, SlotId)| from <= now;
            match first.filter(is_ripe).or_else(|| self.first_crowd().filter(is_ripe)) {
                Some((_, slot)) => self.empty(slot, &mut budget, &mut due),
                None => return,
            }
        }
    }

    /// When [`expire`](Self::expire) next has something to do. No deadline is earlier.
    pub(crate) fn next_work(&self) -> Moment {
        let candidates = self.first().into_iter().chain(self.first_crowd());
        candidates.map(|(from, _)| from).min().unwrap_or(Moment::NEVER)
    }

    /// Every item, in no particular order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.slots.iter()
    }

    /// Takes out every item that `pick` wants. The others keep their order.
    pub(crate) fn extract(&mut self, mut pick: impl FnMut(&T) -> bool) -> Vec<T> {
        let mut picked = Vec::new();
        for slot in (0..geometry::SLOTS as u16).map(SlotId) {
            for _ in 0..self.slots.len(slot) {
                let item = self.slots.pop(slot).expect("counted above");
                if pick(&item) {
                    picked.push(item);
                } else {
                    self.slots.push(slot, item);
                }
            }
            if self.slots.len(slot) == 0 {
                self.vacate(slot);
            }
        }
        picked
    }

    #[inline(always)] // Or the item is passed through memory, and stalls on being read back.
    fn file(&mut self, deadline: Moment, item: T) -> Inserted {
        let deadline = deadline.max(self.cursor);
        let slot = geometry::slot_for(deadline, self.cursor);
        let earliest = &mut self.earliest[usize::from(slot.0)];
        *earliest = deadline.min(*earliest);
        self.filled.insert(slot);
        if self.slots.push(slot, item) != CROWD {
            return Inserted::Quietly;
        }
        self.crowded.insert(slot);
        Inserted::MakingACrowd
    }

    /// Sorts a slot's items into due ones and ones for another slot, until the budget is spent.
    fn empty(&mut self, slot: SlotId, budget: &mut Budget, due: &mut impl FnMut(T)) {
        while !budget.is_spent() {
            let Some(item) = self.slots.pop(slot) else { break };
            let deadline = item.deadline();
            if deadline <= self.cursor {
                budget.due -= 1;
                due(item);
            } else {
                budget.moves -= 1;
                self.file(deadline, item);
            }
        }
        if self.slots.len(slot) == 0 {
            self.vacate(slot);
        }
    }

    fn vacate(&mut self, slot: SlotId) {
        self.earliest[usize::from(slot.0)] = Moment::NEVER;
        self.filled.remove(slot);
        self.crowded.remove(slot);
    }

    /// The slot that may hold the earliest deadline, and that deadline.
    fn first(&self) -> Option<(Moment, SlotId)> {
        let firsts = self.filled.firsts(0, self.cursor);
        firsts.map(|(slot, _)| (self.earliest[usize::from(slot.0)], slot)).min_by_key(|pair| pair.0)
    }

    /// The crowd that can move down first, and from when.
    fn first_crowd(&self) -> Option<(Moment, SlotId)> {
        let firsts = self.crowded.firsts(1, self.cursor);
        firsts.map(|(slot, from)| (from, slot)).min_by_key(|pair| pair.0)
    }
}
