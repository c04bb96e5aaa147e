//! Values by deadline, under the slab's indices.
//!
//! Time is counted in nanoseconds here, so no deadline is rounded and the order is exact. Each
//! value is linked into one of three structures:
//!
//! - The wheel takes constant time, because it puts off sorting until a deadline is near.
//! - The sorted set has the deadlines that are before the wheel's cursor. Once the user has asked
//!   for the earliest value it gets all new ones too, since putting off their sorting would only
//!   save it up for one long call.
//! - The outliers are centuries away, so that their nanoseconds do not fit into a [`Time`].
//!
//! This file links and unlinks values, and `order` finds the one that comes first.

mod order;

use super::outliers::Outliers;
use super::slab::{Index, Key, Occupant, Slab};
use super::sorted::Sorted;
use super::timeline::TimeScale;
use super::waiter::Waiter;
use crate::wheel::{Place, RawWheel, Time};
use std::time::Instant;
use std::{iter, mem};

/// The place of an outlier. The wheel's places are lower, and those of the sorted set higher.
const OUTLIER: Place = Place(Place::LIMIT);

#[derive(Clone)]
pub(super) struct Timers<T> {
    pub(super) slab: Slab<T>,
    wheel: RawWheel<Index>,
    /// Whether new deadlines stay out of the wheel.
    sorts_at_once: bool,
    /// `None` until the first instant is seen.
    timeline: Option<TimeScale>,
    sorted: Sorted,
    outliers: Outliers,
    waiter: Waiter,
}

impl<T> Timers<T> {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        let mut slab = Slab::new();
        slab.reserve(capacity);
        Self {
            slab,
            wheel: RawWheel::new(Time(0)),
            sorts_at_once: false,
            timeline: None,
            sorted: Sorted::default(),
            outliers: Outliers::default(),
            waiter: Waiter::default(),
        }
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, value: T, deadline: Instant) -> Key {
        let time = match self.time(deadline) {
            Some(time) if self.suits_wheel(time) => time,
            time => return self.insert_and_link(value, deadline, time),
        };
        let key = self.slab.insert(
            value,
            time,
            #[inline(always)]
            |index| self.wheel.insert(index, time, |_, _| {}),
        );
        self.notify();
        key
    }

    /// False if `key` is stale.
    #[inline]
    pub(super) fn reset(&mut self, key: Key, deadline: Instant) -> bool {
        let time = self.time(deadline);
        let Some(entry) = self.slab.get_mut(key) else { return false };
        if self.sorts_at_once || !postpone(entry, time) {
            self.relink(key.index(), deadline, time);
        }
        true
    }

    #[inline]
    pub(super) fn reset_index(&mut self, index: Index, deadline: Instant) {
        let time = self.time(deadline);
        if self.sorts_at_once || !postpone(&mut self.slab[index], time) {
            self.relink(index, deadline, time);
        }
    }

    /// Takes out the value at `index`, which must have one.
    #[inline]
    pub(super) fn remove(&mut self, index: Index) -> T {
        self.remove_if(index, |_, _| true).expect("the index of a value")
    }

    /// Takes out the value at `index`, if there is one and `is_wanted`.
    #[inline(always)]
    pub(super) fn remove_if(
        &mut self,
        index: Index,
        is_wanted: impl FnOnce(Key, &mut T) -> bool,
    ) -> Option<T> {
        let entry = self.slab.remove_if(index, is_wanted)?;
        self.unlink(index, entry.link());
        Some(entry.value)
    }

    /// Gives back what room it can without moving a value.
    pub(super) fn shrink_to_fit(&mut self) {
        self.slab.shrink_to_fit();
        self.sorted.shrink_to(self.slab.end());
    }

    /// Moves the values to a slab that they fill. This changes their indices.
    pub(super) fn compact(&mut self) {
        let Self { timeline, sorts_at_once, .. } = *self;
        let wheel = RawWheel::new(self.wheel.cursor());
        let mut compact = Self { wheel, timeline, sorts_at_once, ..Self::with_capacity(0) };
        for index in self.slab.indices() {
            if let Some(deadline) = self.slab.at(index).map(|_| self.deadline(index)) {
                let entry = self.slab.remove_if(index, |_, _| true).expect("just seen");
                compact.insert(entry.value, deadline);
            }
        }
        compact.shrink_to_fit();
        *self = Self { waiter: mem::take(&mut self.waiter), ..compact };
    }

    pub(super) fn deadline(&self, index: Index) -> Instant {
        let entry = &self.slab[index];
        match self.timeline {
            Some(timeline) if entry.place != OUTLIER => timeline.instant(entry.deadline),
            _ => self.outliers.deadline(index),
        }
    }

    /// `None` if `instant` is off the timeline.
    #[inline(always)]
    fn time(&self, instant: Instant) -> Option<Time> {
        self.timeline.as_ref()?.time(instant).ok()
    }

    #[inline(always)]
    fn suits_wheel(&self, time: Time) -> bool {
        time >= self.wheel.cursor() && !self.sorts_at_once
    }

    #[inline(never)] // Keeps `insert` small.
    fn insert_and_link(&mut self, value: T, deadline: Instant, time: Option<Time>) -> Key {
        let key = self.slab.insert(value, Time::MAX, |_| OUTLIER);
        self.link(key.index(), deadline, time);
        key
    }

    /// Links a value that is not linked. `time` is that of `deadline`.
    #[inline(always)]
    fn link(&mut self, index: Index, deadline: Instant, mut time: Option<Time>) {
        // An empty wheel is free to move to where the deadline is.
        if self.wheel.is_empty() {
            match time {
                Some(time) if time < self.wheel.cursor() => self.wheel.rewind(),
                None if self.sorted.is_empty() => time = Some(self.restart(deadline)),
                _ => {}
            }
        }
        let suits_wheel = time.is_some_and(|time| self.suits_wheel(time));
        let entry = &mut self.slab[index];
        entry.deadline = time.unwrap_or(Time::MAX);
        entry.place = if suits_wheel {
            self.wheel.insert(index, entry.deadline, |_, _| {})
        } else if time.is_some() {
            self.sorted.insert(index, entry)
        } else {
            self.outliers.insert(index, deadline);
            OUTLIER
        };
        self.notify();
    }

    #[inline(always)]
    fn unlink(&mut self, index: Index, link: Occupant<()>) {
        if is_in_wheel(link.place) {
            let removed = self.wheel.remove(link.place, &mut self.slab);
            debug_assert!(removed == Some(index));
        } else {
            self.unlink_outside_wheel(index, link);
        }
    }

    #[cold]
    fn unlink_outside_wheel(&mut self, index: Index, link: Occupant<()>) {
        match link.place {
            OUTLIER => self.outliers.remove(index),
            _ => self.sorted.remove(index, &link),
        }
    }

    #[inline(never)]
    fn relink(&mut self, index: Index, deadline: Instant, time: Option<Time>) {
        self.unlink(index, self.slab[index].link());
        self.link(index, deadline, time);
    }

    /// Wakes a waiting task if the next deadline has come forward.
    #[inline(always)]
    fn notify(&mut self) {
        if let Some(deadline) = self.waiter.is_waiting().then(|| self.next_deadline()).flatten() {
            self.waiter.notify(deadline);
        }
    }

    /// Starts over on a timeline around `instant`, and returns that instant's time. What was on the
    /// old timeline joins the outliers.
    #[cold]
    fn restart(&mut self, instant: Instant) -> Time {
        let mut linked: Vec<_> = iter::from_fn(|| self.sorted.pop_first()).collect();
        if !self.wheel.is_empty() {
            linked.extend(self.wheel.extract(&mut self.slab, |_| true));
        }
        for index in linked {
            self.outliers.insert(index, self.deadline(index));
            self.slab[index].place = OUTLIER;
        }
        // An instant may be a deadline, which says nothing of the present. So the cursor starts at
        // the beginning, and the next `pop_expired` brings it up.
        self.wheel.rewind();
        self.timeline = Some(TimeScale::around(instant));
        self.time(instant).expect("the timeline is around it")
    }
}

#[inline(always)]
fn is_in_wheel(place: Place) -> bool {
    place.0 < Place::LIMIT
}

/// Only writes a later deadline down: the wheel will find it when the old slot comes up. False if
/// the entry has to move now.
#[inline]
fn postpone<T>(entry: &mut Occupant<T>, time: Option<Time>) -> bool {
    let later = time.filter(|&time| time >= entry.deadline && is_in_wheel(entry.place));
    later.map(|time| entry.deadline = time).is_some()
}
