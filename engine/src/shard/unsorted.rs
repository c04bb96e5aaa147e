//! The segments that a shard has heard of, and still has to sort.

use super::segment::Segment;
use super::urgency::Urgency;
use crate::clock::Moment;
use crate::entry::CELLS;
use crate::sync::Arc;
use std::collections::BTreeMap;

/// A segment with fewer timers than this takes more memory than they do.
const WELL_FILLED: usize = CELLS.div_ceil(8);

/// A time, and then the order of arrival.
type Key = (Moment, u64);

#[derive(Default)]
pub(super) struct UnsortedSegments {
    /// By the time of the next look.
    waiting: BTreeMap<Key, (Arc<Segment>, Urgency)>,
    /// The key in `waiting` of the segment at each address.
    keys: BTreeMap<usize, Key>,
    /// Segments that are to be sorted now, by earliest deadline. So a timer that is about to fire
    /// never waits for a million others to be sorted.
    due: BTreeMap<Key, Arc<Segment>>,
    arrivals: u64,
}

impl UnsortedSegments {
    /// Takes in a segment from the inbox, which may be here already.
    pub(super) fn receive(&mut self, segment: Arc<Segment>) {
        let urgency = segment.dequeue();
        self.arrivals += 1;
        self.wait((urgency.first_look(), self.arrivals), segment, urgency);
    }

    fn wait(&mut self, key: Key, segment: Arc<Segment>, urgency: Urgency) {
        if let Some(old) = self.keys.insert(Arc::as_ptr(&segment).addr(), key) {
            self.waiting.remove(&old);
        }
        self.waiting.insert(key, (segment, urgency));
    }

    /// Looks at the segments whose time for that has come.
    pub(super) fn look(&mut self, now: Moment) {
        while let Some(first) = self.waiting.first_entry().filter(|first| first.key().0 <= now) {
            let ((_, arrival), (segment, urgency)) = first.remove_entry();
            self.keys.remove(&Arc::as_ptr(&segment).addr());
            if now < urgency.sort_time() && segment.cells.holds_at_least(WELL_FILLED) {
                self.wait((urgency.next_look(now), arrival), segment, urgency);
            } else {
                self.due.insert((urgency.earliest, arrival), segment);
            }
        }
    }

    /// Of the segments that are to be sorted now, the one with the earliest deadline, unless that is
    /// after `limit`.
    pub(super) fn pop(&mut self, limit: Moment) -> Option<Arc<Segment>> {
        self.due.first_entry().filter(|first| first.key().0 <= limit).map(|first| first.remove())
    }

    /// The next segment to be looked at, if that is before `limit` and it seems to be empty. The shard
    /// would otherwise wake for a timer that has been cancelled.
    pub(super) fn pop_empty(&mut self, limit: Moment) -> Option<Arc<Segment>> {
        let first = self.waiting.first_entry()?;
        let is_needless = first.key().0 < limit && !first.get().0.cells.holds_at_least(1);
        let (segment, _) = is_needless.then(|| first.remove())?;
        self.keys.remove(&Arc::as_ptr(&segment).addr());
        Some(segment)
    }

    /// When there is next a segment to look at or to sort. No unsorted timer is due before that.
    pub(super) fn next_work(&self) -> Moment {
        if !self.due.is_empty() {
            return Moment::ZERO;
        }
        self.waiting.first_key_value().map_or(Moment::NEVER, |(key, _)| key.0)
    }
}
