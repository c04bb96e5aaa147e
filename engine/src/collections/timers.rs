//! Values by deadline, under the slab's indices.
//!
//! The wheel counts nanoseconds here, so no deadline is rounded and the order is exact. Each value
//! is either in the wheel, with a deadline that is not before the cursor, or among the outliers.

use super::outliers::Outliers;
use super::slab::{Entry, Index, Key, Slab};
use super::timeline::{Outside, Timeline};
use super::waiter::Waiter;
use crate::time;
use crate::wheel::{Budget, Cascade, Place, RawWheel, Time};
use std::mem;
use std::task::{Context, Poll};
use std::time::Instant;

/// The place of a value that is not in the wheel.
const OUTLIER: Place = Place(Place::LIMIT);

/// How many items one call cascades: some tens of microseconds of work.
const SLICE: usize = 4096;
/// Nanoseconds between two slices when there is time, which suits a loop that sleeps in milliseconds.
const LONGEST_GAP: u64 = 4_000_000;
/// And when there is not. Any shorter, and the loop would do nothing else.
const SHORTEST_GAP: u64 = 25_000;

#[derive(Clone)]
pub(super) struct Timers<T> {
    pub(super) slab: Slab<T>,
    wheel: RawWheel<Index>,
    /// `None` until the first instant is seen.
    timeline: Option<Timeline>,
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
            timeline: None,
            outliers: Outliers::default(),
            waiter: Waiter::default(),
        }
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, value: T, deadline: Instant) -> Key {
        let Some(time) = self.time_in_wheel(deadline) else {
            return self.insert_out_of_range(value, deadline);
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
        let time = self.time_in_wheel(deadline);
        let Some(entry) = self.slab.get_mut(key) else { return false };
        if !postpone(entry, time) {
            self.relink(key.index(), deadline);
        }
        true
    }

    #[inline]
    pub(super) fn reset_index(&mut self, index: Index, deadline: Instant) {
        let time = self.time_in_wheel(deadline);
        if !postpone(&mut self.slab[index], time) {
            self.relink(index, deadline);
        }
    }

    /// Takes out the value at `index`, if there is one and `is_wanted`.
    #[inline(always)]
    pub(super) fn remove_if(
        &mut self,
        index: Index,
        is_wanted: impl FnOnce(Key, &mut T) -> bool,
    ) -> Option<T> {
        let entry = self.slab.remove_if(index, is_wanted)?;
        self.unlink(index, entry.place);
        Some(entry.value)
    }

    /// Moves the values to a slab that they fill. This changes their indices.
    pub(super) fn compact(&mut self) {
        let (wheel, timeline) = (RawWheel::new(self.wheel.cursor()), self.timeline);
        let mut compact = Self { wheel, timeline, ..Self::with_capacity(0) };
        for index in self.slab.indices() {
            if let Some(deadline) = self.slab.at(index).map(|_| self.deadline(index)) {
                let entry = self.slab.remove_if(index, |_, _| true).expect("just seen");
                compact.insert(entry.value, deadline);
            }
        }
        compact.slab.shrink_to_fit();
        *self = Self { waiter: mem::take(&mut self.waiter), ..compact };
    }

    pub(super) fn deadline(&self, index: Index) -> Instant {
        let entry = &self.slab[index];
        match self.timeline {
            Some(timeline) if entry.place != OUTLIER => timeline.instant(entry.deadline),
            _ => self.outliers.deadline(index),
        }
    }

    #[inline(never)] // Keeps `insert` small.
    pub(super) fn next_deadline(&self) -> Option<Instant> {
        let slices = self.wheel.cascades().map(|cascade| self.next_slice(cascade));
        let in_wheel = slices.chain(self.wheel.earliest()).min();
        let in_wheel = self.timeline.zip(in_wheel).map(|(timeline, time)| timeline.instant(time));
        in_wheel.into_iter().chain(self.outliers.first().map(|(deadline, _)| deadline)).min()
    }

    /// The first value that is due, and the index that it had.
    #[inline]
    pub(super) fn pop_expired(&mut self, now: Instant) -> Option<(Index, T)> {
        let index = match self.outliers.first().filter(|&(deadline, _)| deadline <= now) {
            None => self.pop_wheel_or_cascade(now)?,
            Some((deadline, outlier)) => self.pop_up_to_outlier(deadline, outlier),
        };
        let entry = self.slab.remove_if(index, |_, _| true).expect("the index of a value");
        Some((index, entry.value))
    }

    pub(super) fn poll_expired(&mut self, context: &mut Context<'_>) -> Poll<(Index, T)> {
        if let Some(expired) = self.pop_expired(time::now()) {
            return Poll::Ready(expired);
        }
        self.waiter.wait(self.next_deadline(), context);
        Poll::Pending
    }

    /// `None` if the wheel cannot hold this deadline.
    #[inline(always)]
    fn time_in_wheel(&self, deadline: Instant) -> Option<Time> {
        match self.timeline.as_ref()?.time(deadline) {
            Ok(time) if time >= self.wheel.cursor() => Some(time),
            _ => None,
        }
    }

    #[cold]
    fn insert_out_of_range(&mut self, value: T, deadline: Instant) -> Key {
        let key = self.slab.insert(value, Time::MAX, |_| OUTLIER);
        self.link(key.index(), deadline);
        key
    }

    /// Puts a value that is in neither into the wheel or among the outliers.
    fn link(&mut self, index: Index, deadline: Instant) {
        let time = self.time_in_wheel(deadline);
        let time = time.or_else(|| self.wheel.is_empty().then(|| self.restart(deadline)));
        let entry = &mut self.slab[index];
        if let Some(time) = time {
            entry.deadline = time;
            entry.place = self.wheel.insert(index, time, |_, _| {});
        } else {
            entry.place = OUTLIER;
            self.outliers.insert(index, deadline);
        }
        self.notify();
    }

    #[inline(always)]
    fn unlink(&mut self, index: Index, place: Place) {
        if place == OUTLIER {
            self.outliers.remove(index);
        } else {
            let removed = self.wheel.remove(place, &mut self.slab);
            debug_assert!(removed == Some(index));
        }
    }

    #[inline(never)]
    fn relink(&mut self, index: Index, deadline: Instant) {
        self.unlink(index, self.slab[index].place);
        self.link(index, deadline);
    }

    /// Wakes a waiting task if the next deadline has come forward.
    #[inline(always)]
    fn notify(&mut self) {
        if let Some(deadline) = self.waiter.is_waiting().then(|| self.next_deadline()).flatten() {
            self.waiter.notify(deadline);
        }
    }

    #[inline]
    fn pop_wheel_or_cascade(&mut self, now: Instant) -> Option<Index> {
        let now = match self.timeline.map(|timeline| timeline.time(now)) {
            Some(Ok(time)) => time,
            Some(Err(Outside::After)) => Time::MAX,
            // Any deadlines in the wheel are centuries away, and it is needed here.
            Some(Err(Outside::Before)) | None => self.restart(now),
        };
        let index = self.pop_wheel(now);
        if index.is_none() {
            self.wheel.cascade(SLICE, &mut self.slab);
        }
        index
    }

    /// Takes `outlier`, unless the wheel has something that comes first.
    #[cold]
    fn pop_up_to_outlier(&mut self, deadline: Instant, outlier: Index) -> Index {
        let earlier = self.timeline.and_then(|timeline| match timeline.time(deadline) {
            Ok(time) => self.pop_wheel(time),
            Err(Outside::After) => self.pop_wheel(Time::MAX),
            Err(Outside::Before) => None,
        });
        earlier.unwrap_or_else(|| {
            self.outliers.remove(outlier);
            outlier
        })
    }

    #[inline]
    fn pop_wheel(&mut self, now: Time) -> Option<Index> {
        let (mut budget, mut due) = (Budget { due: 1, ..Budget::UNLIMITED }, None);
        if now >= self.wheel.cursor() {
            self.wheel.expire(now, &mut budget, &mut self.slab, |index| due = Some(index));
        }
        due
    }

    /// Starts the wheel over on a timeline around `instant`, and returns that instant's time. What
    /// was in the wheel joins the outliers.
    #[cold]
    fn restart(&mut self, instant: Instant) -> Time {
        if !self.wheel.is_empty() {
            for index in self.wheel.extract(&mut self.slab, |_| true) {
                self.outliers.insert(index, self.deadline(index));
                self.slab[index].place = OUTLIER;
            }
        }
        // An instant may be a deadline, which says nothing of the present. So the cursor starts at
        // the beginning, and the next `pop_expired` brings it up.
        self.wheel.rewind();
        self.timeline = Some(Timeline::around(instant));
        self.time_in_wheel(instant).expect("the timeline is around it")
    }

    /// When to do the next slice of a cascade: as late as leaves time for the others, and always
    /// after the cursor, so that a loop does not spin. Less than a slice is left until it is due.
    fn next_slice(&self, Cascade { from, until, items, .. }: Cascade) -> Time {
        let (cursor, slices) = (self.wheel.cursor().0, (items / SLICE) as u64);
        let evenly = cursor.saturating_add(((until.0 - cursor) / (slices + 1)).max(SHORTEST_GAP));
        let at_leisure = until.0.saturating_sub(slices * LONGEST_GAP);
        Time(evenly.max(at_leisure)).max(from)
    }
}

/// Only writes a later deadline down: the wheel will find it when the old slot comes up. False if
/// the entry has to move now.
#[inline]
fn postpone<T>(entry: &mut Entry<T>, time: Option<Time>) -> bool {
    let later = time.filter(|&time| time >= entry.deadline && entry.place != OUTLIER);
    later.map(|time| entry.deadline = time).is_some()
}
