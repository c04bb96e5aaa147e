//! A hierarchical timing wheel, with no clock and no threads.
//!
//! Eleven levels cover every 64-bit time, so nothing wraps around, and bitmaps find the next filled
//! slot, so nothing ticks. A slot knows a lower bound of its deadlines. A small slot is left alone
//! until then. A large one *cascades*: its items move to the levels below ahead of time and on a
//! budget, between the items that fall due meanwhile.
//!
//! [`RawWheel`] works in any unit of time, and asks an [`ItemStore`] about its items. [`Wheel`]
//! is the same wheel in [`Moment`]s, together with its store.

mod geometry;
mod raw;
mod slots;
mod store;

#[cfg(feature = "collections")]
pub(crate) use raw::Cascade;
pub(crate) use raw::{Budget, RawWheel};
pub(crate) use store::{ItemStore, Place, Time};

use crate::clock::Moment;

pub(crate) struct Wheel<T, S>(RawWheel<T>, S);

impl<T, S: ItemStore<T>> Wheel<T, S> {
    pub(crate) fn new(now: Moment, store: S) -> Self {
        Self(RawWheel::new(Time(now.micros())), store)
    }

    /// This can bring [`next_work`](Self::next_work) forward by more than the item's own deadline
    /// does, if it makes a slot large.
    #[inline(always)]
    pub(crate) fn insert(&mut self, item: T) {
        let deadline = self.1.deadline(&item);
        self.0.insert(item, deadline, |item, place| self.1.set_place(item, place));
    }

    /// `place` must be the last one that was given to an item that is still in the wheel.
    #[inline]
    pub(crate) fn remove(&mut self, place: Place) -> T {
        self.0.remove(place, &mut self.1).expect("a filled place")
    }

    /// Hands out the items that are due at `now`, earliest first to within [`ItemStore::DISORDER`], and then
    /// cascades large slots.
    ///
    /// Items that were overdue when they were inserted count as due at that time. The wheel never
    /// turns back: an earlier `now` than before counts as the same.
    pub(crate) fn expire(&mut self, now: Moment, mut budget: Budget, due: impl FnMut(T)) {
        let now = Time(now.micros()).max(self.0.cursor());
        self.0.expire(now, &mut budget, &mut self.1, due);
        if !budget.is_spent() {
            self.0.cascade(budget.moves, &mut self.1);
        }
    }

    /// When [`expire`](Self::expire) next has something to do. No deadline is earlier.
    pub(crate) fn next_work(&self) -> Moment {
        let times = self.0.cascades().map(|cascade| cascade.from).chain(self.0.earliest());
        times.min().map_or(Moment::NEVER, |time| Moment::from_micros(time.0))
    }

    /// The latest time that the wheel has turned to.
    pub(crate) fn cursor(&self) -> Moment {
        Moment::from_micros(self.0.cursor().0)
    }

    /// Every item, in no particular order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter()
    }

    /// Takes out every item that `pick` wants. The others keep their order.
    pub(crate) fn extract(&mut self, pick: impl FnMut(&T) -> bool) -> Vec<T> {
        self.0.extract(&mut self.1, pick)
    }
}
