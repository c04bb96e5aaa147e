//! A hierarchical timing wheel, with no clock and no threads.
//!
//! Nine levels cover every [`Moment`], so nothing wraps around, and bitmaps find the next filled
//! slot, so nothing ticks. A slot knows a lower bound of its deadlines. A small slot is left alone
//! until that moment. A crowded one is moved down ahead of time and on a budget, between the items
//! that fall due meanwhile. Distant items start out in the [`lobby`], a slot for everything.

mod geometry;
mod item;
mod lobby;
mod slots;

pub(crate) use item::{Item, Place};

use crate::clock::Moment;
use geometry::SlotSet;
use lobby::Lobby;
use slots::{SlotId, Slots};
use std::time::Duration;

/// Sorting out this many items at their deadline takes a microsecond or two.
const CROWD: u32 = 128;

/// Due items this close together may be handed out in any order, which saves sorting them.
pub(crate) const DISORDER: Duration = Duration::from_micros(64);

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
    lobby: Lobby,
}

impl<T: Item> Wheel<T> {
    pub(crate) fn new(now: Moment) -> Self {
        Self {
            cursor: now,
            slots: Slots::new(geometry::SLOTS + 1),
            earliest: vec![Moment::NEVER; geometry::SLOTS + 1].into(),
            filled: SlotSet::default(),
            crowded: SlotSet::default(),
            lobby: Lobby::open(now),
        }
    }

    #[inline(always)] // Or the item is passed through memory, and stalls on being read back.
    pub(crate) fn insert(&mut self, item: T) -> Inserted {
        let deadline = item.deadline();
        if self.lobby.admits(deadline) {
            self.push(Lobby::SLOT, deadline, item)
        } else {
            self.file(deadline, item)
        }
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

    /// Hands out the items that are due at `now`, earliest first to within [`DISORDER`], and then
    /// moves crowds down.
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
                Some((_, slot)) => self.empty(slot, now, &mut budget, &mut due),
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
        for slot in (0..=Lobby::SLOT.0).map(SlotId) {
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

    #[inline(always)]
    fn file(&mut self, deadline: Moment, item: T) -> Inserted {
        let deadline = deadline.max(self.cursor);
        let slot = geometry::slot_for(deadline, self.cursor);
        self.filled.insert(slot);
        let inserted = self.push(slot, deadline, item);
        if inserted == Inserted::MakingACrowd {
            self.crowded.insert(slot);
        }
        inserted
    }

    #[inline(always)]
    fn push(&mut self, slot: SlotId, deadline: Moment, item: T) -> Inserted {
        let earliest = &mut self.earliest[usize::from(slot.0)];
        *earliest = deadline.min(*earliest);
        if self.slots.push(slot, item) == CROWD {
            Inserted::MakingACrowd
        } else {
            Inserted::Quietly
        }
    }

    /// Sorts a slot's items into due ones and ones for another slot, until the budget is spent.
    fn empty(&mut self, slot: SlotId, now: Moment, budget: &mut Budget, due: &mut impl FnMut(T)) {
        let due_by = now.min(self.cursor.after(DISORDER));
        if slot == Lobby::SLOT {
            self.lobby.close();
        }
        while !budget.is_spent() {
            let Some(item) = self.slots.pop(slot) else { break };
            let deadline = item.deadline();
            if deadline <= due_by {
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
        if slot == Lobby::SLOT {
            self.lobby = Lobby::open(self.cursor);
        } else {
            self.filled.remove(slot);
            self.crowded.remove(slot);
        }
    }

    /// The slot that may hold the earliest deadline, and that deadline.
    fn first(&self) -> Option<(Moment, SlotId)> {
        let firsts = self.filled.firsts(0, self.cursor).map(|(slot, _)| slot);
        let firsts = firsts.chain((self.slots.len(Lobby::SLOT) > 0).then_some(Lobby::SLOT));
        firsts.map(|slot| (self.earliest[usize::from(slot.0)], slot)).min_by_key(|pair| pair.0)
    }

    /// The crowd that can move down first, and from when.
    fn first_crowd(&self) -> Option<(Moment, SlotId)> {
        let waiting = self.slots.len(Lobby::SLOT);
        let is_crowd = waiting >= CROWD || (waiting > 0 && self.lobby.is_closed());
        let lobby = is_crowd.then_some((Lobby::SLOT, self.lobby.sort_from));
        let firsts = self.crowded.firsts(1, self.cursor).chain(lobby);
        firsts.map(|(slot, from)| (from, slot)).min_by_key(|pair| pair.0)
    }
}
