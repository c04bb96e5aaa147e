//! The segments that a shard has heard of, and still has to sort.

use super::segment::Segment;
use super::urgency::Urgency;
use crate::clock::Moment;
use crate::entry::CELLS;
use crate::sync::Arc;
use std::collections::BTreeMap;

/// A segment with fewer timers than this takes more memory than the timers do, and so is sorted early.
/// A higher limit would save memory, and sort more timers that are cancelled later.
const WELL_FILLED: usize = CELLS.div_ceil(8);

/// A time, and then the order of arrival.
type Position = (Moment, u64);

/// What the shard will next do with a waiting segment.
#[derive(Clone, Copy)]
enum Action {
    Sort,
    /// See whether the segment is nearly empty. A look is never urgent, so no sort waits behind one.
    Look,
}

#[derive(Default)]
pub(super) struct UnsortedSegments {
    /// For each [`Action`], the segments by the time of that action.
    waiting: [BTreeMap<Position, (Arc<Segment>, Urgency)>; 2],
    /// Where the segment at each address is in `waiting`.
    places: BTreeMap<usize, (Action, Position)>,
    /// Segments that are to be sorted now, by earliest deadline. So a timer that is about to fire
    /// never waits for a million others to be sorted.
    due: BTreeMap<Position, Arc<Segment>>,
    arrivals: u64,
}

impl UnsortedSegments {
    /// Takes in a segment from the inbox, which may be here already.
    pub(super) fn receive(&mut self, segment: Arc<Segment>) {
        let urgency = segment.dequeue();
        self.arrivals += 1;
        self.wait((urgency.first_look(), self.arrivals), segment, urgency);
    }

    /// Finds the segments that are to be sorted at `now`, and looks at up to `looks` others.
    pub(super) fn review(&mut self, now: Moment, looks: usize) {
        for (next, budget) in [(Action::Sort, usize::MAX), (Action::Look, looks)] {
            for _ in 0..budget {
                let Some((arrival, segment, urgency)) =
                    self.take_first(next, |time, _| time <= now)
                else {
                    break;
                };
                if now < urgency.sort_time() && segment.cells.holds_at_least(WELL_FILLED) {
                    self.wait((urgency.next_look(now), arrival), segment, urgency);
                } else {
                    self.due.insert((urgency.earliest, arrival), segment);
                }
            }
        }
    }

    /// Of the segments that are to be sorted now, the one with the earliest deadline, unless the deadline is
    /// after `limit`.
    pub(super) fn pop(&mut self, limit: Moment) -> Option<Arc<Segment>> {
        self.due.first_entry().filter(|first| first.key().0 <= limit).map(|first| first.remove())
    }

    /// The segment whose time is next, if the time is before `limit` and the segment is nearly empty. The shard
    /// would otherwise wake for its earliest timer, which has probably been cancelled.
    pub(super) fn pop_nearly_empty(&mut self, limit: Moment) -> Option<Arc<Segment>> {
        let next =
            [Action::Sort, Action::Look].into_iter().min_by_key(|&next| self.first_time(next))?;
        let is_cheap =
            |time, segment: &Segment| time < limit && !segment.cells.holds_at_least(WELL_FILLED);
        self.take_first(next, is_cheap).map(|(_, segment, _)| segment)
    }

    /// When there is next a segment to look at or to sort. No unsorted timer is due earlier.
    pub(super) fn next_work(&self) -> Moment {
        let waiting = self.first_time(Action::Sort).min(self.first_time(Action::Look));
        if self.due.is_empty() { waiting } else { Moment::ZERO }
    }

    fn first_time(&self, next: Action) -> Moment {
        self.waiting[next as usize].first_key_value().map_or(Moment::NEVER, |(key, _)| key.0)
    }

    fn wait(&mut self, key: Position, segment: Arc<Segment>, urgency: Urgency) {
        let next = if key.0 < urgency.sort_time() { Action::Look } else { Action::Sort };
        if let Some((old, key)) = self.places.insert(Arc::as_ptr(&segment).addr(), (next, key)) {
            self.waiting[old as usize].remove(&key);
        }
        self.waiting[next as usize].insert(key, (segment, urgency));
    }

    /// Takes the first segment that waits for `next`, if it is wanted, with its order of arrival.
    fn take_first(
        &mut self,
        next: Action,
        is_wanted: impl FnOnce(Moment, &Segment) -> bool,
    ) -> Option<(u64, Arc<Segment>, Urgency)> {
        let first = self.waiting[next as usize].first_entry()?;
        let first = is_wanted(first.key().0, &first.get().0).then_some(first)?;
        let ((_, arrival), (segment, urgency)) = first.remove_entry();
        self.places.remove(&Arc::as_ptr(&segment).addr());
        Some((arrival, segment, urgency))
    }
}
