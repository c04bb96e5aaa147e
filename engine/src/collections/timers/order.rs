//! Which value comes first, and when to ask again.

use super::Timers;
use crate::collections::slab::Index;
use crate::collections::timeline::Outside;
use crate::time::{self, budget};
use crate::wheel::{Budget, Cascade, Time};
use std::task::{Context, Poll, ready};
use std::time::Instant;

/// How many items one call cascades: some tens of microseconds of work.
const SLICE: usize = 4096;
/// Nanoseconds between two slices when there is time, which suits a loop that sleeps in milliseconds.
const LONGEST_GAP: u64 = 4_000_000;
/// Nanoseconds between two slices when time is short. Any less, and the loop would do nothing else.
const SHORTEST_GAP: u64 = 25_000;

impl<T> Timers<T> {
    #[inline(never)] // Keeps `insert` small.
    pub(in crate::collections) fn next_deadline(&self) -> Option<Instant> {
        let slices = self.wheel.cascades().map(|cascade| self.next_slice(cascade));
        let in_wheel = slices.chain(self.wheel.earliest()).min();
        let in_wheel = self.timeline.zip(in_wheel).map(|(timeline, time)| timeline.instant(time));
        in_wheel.into_iter().chain(self.first_outside_wheel().map(|(deadline, _)| deadline)).min()
    }

    /// The value with the first deadline, due or not.
    #[inline]
    pub(in crate::collections) fn earliest(&mut self) -> Option<Index> {
        self.sorts_at_once = true;
        if self.sorted_comes_first() {
            return self.sorted.first().map(|(_, index)| index);
        }
        self.earliest_anywhere()
    }

    /// Takes out the [`earliest`](Self::earliest) value, and tells the index that it had.
    #[inline]
    pub(in crate::collections) fn pop_earliest(&mut self) -> Option<(Index, T)> {
        self.sorts_at_once = true;
        if self.sorted_comes_first() {
            return self.sorted.pop_first().map(|index| self.take_unlinked(index));
        }
        let index = self.earliest_anywhere()?;
        let value = self.remove(index);
        // Not any sooner: a cascade can reorder equal deadlines, and a peek has shown this value.
        self.wheel.cascade(SLICE, &mut self.slab);
        Some((index, value))
    }

    /// The first value that is due, and the index that it had.
    #[inline]
    pub(in crate::collections) fn pop_expired(&mut self, now: Instant) -> Option<(Index, T)> {
        let index = match self.first_outside_wheel().filter(|&(deadline, _)| deadline <= now) {
            None => self.pop_wheel_or_cascade(now)?,
            Some((deadline, index)) => self.pop_up_to(deadline, index),
        };
        Some(self.take_unlinked(index))
    }

    pub(in crate::collections) fn poll_expired(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<(Index, T)> {
        let now = time::now();
        // The yield comes before the value is taken out, so a wait that is dropped loses nothing.
        if self.next_deadline().is_some_and(|deadline| deadline <= now) {
            ready!(budget::spend(context));
        }
        if let Some(expired) = self.pop_expired(now) {
            return Poll::Ready(expired);
        }
        self.waiter.wait(self.next_deadline(), context);
        Poll::Pending
    }

    /// Whether it is plain that no value comes before the first of the sorted set.
    #[inline]
    fn sorted_comes_first(&self) -> bool {
        let is_before_wheel = |(time, _)| time < self.wheel.cursor();
        self.outliers.is_empty()
            && (self.wheel.is_empty() || self.sorted.first().is_some_and(is_before_wheel))
    }

    fn earliest_anywhere(&mut self) -> Option<Index> {
        let (limit, sorted) = self.sorted.first().unzip();
        let first = self.wheel.peek(limit.unwrap_or(Time::MAX), &mut self.slab).copied().or(sorted);
        let is_earlier = |deadline| first.is_none_or(|index| deadline < self.deadline(index));
        let outlier = self.outliers.first().filter(|&(deadline, _)| is_earlier(deadline));
        outlier.map(|(_, index)| index).or(first)
    }

    #[inline(always)]
    fn take_unlinked(&mut self, index: Index) -> (Index, T) {
        (index, self.slab.remove_if(index, |_, _| true).expect("the index of a value").value)
    }

    #[inline]
    fn first_outside_wheel(&self) -> Option<(Instant, Index)> {
        if self.sorted.is_empty() {
            return self.outliers.first();
        }
        let sorted = self.timeline.zip(self.sorted.first());
        let sorted = sorted.map(|(timeline, (time, index))| (timeline.instant(time), index));
        sorted.into_iter().chain(self.outliers.first()).min()
    }

    #[inline]
    fn pop_wheel_or_cascade(&mut self, now: Instant) -> Option<Index> {
        let now = match self.timeline.map(|timeline| timeline.time(now)) {
            Some(Ok(time)) => time,
            Some(Err(Outside::After)) => Time::MAX,
            // The timeline is centuries ahead of the present, where new deadlines are likely to be.
            Some(Err(Outside::Before)) | None => self.restart(now),
        };
        let index = self.pop_wheel(now);
        if index.is_none() {
            self.wheel.cascade(SLICE, &mut self.slab);
        }
        index
    }

    /// Unlinks `index`, which is not in the wheel, unless the wheel has something that comes first.
    #[cold]
    fn pop_up_to(&mut self, deadline: Instant, index: Index) -> Index {
        let earlier = self.timeline.and_then(|timeline| match timeline.time(deadline) {
            Ok(time) => self.pop_wheel(time),
            Err(Outside::After) => self.pop_wheel(Time::MAX),
            Err(Outside::Before) => None,
        });
        earlier.unwrap_or_else(|| {
            self.unlink_outside_wheel(index, self.slab[index].link());
            index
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

    /// When to do the next slice of a cascade: as late as leaves time for the others, and always
    /// after the cursor, so that a loop does not spin. A remainder of less than one slice is sorted
    /// when it falls due.
    fn next_slice(&self, Cascade { from, until, items, .. }: Cascade) -> Time {
        let (cursor, slices) = (self.wheel.cursor().0, (items / SLICE) as u64);
        let evenly = cursor.saturating_add(((until.0 - cursor) / (slices + 1)).max(SHORTEST_GAP));
        let at_leisure = until.0.saturating_sub(slices * LONGEST_GAP);
        Time(evenly.max(at_leisure)).max(from)
    }
}
