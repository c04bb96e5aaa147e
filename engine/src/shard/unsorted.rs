//! The segments that a shard has heard of, and still has to sort.

use super::segment::{Segment, Urgency};
use crate::clock::Moment;
use crate::sync::Arc;
use std::collections::BTreeMap;

/// A time, and then the order of arrival.
type Key = (Moment, u64);

#[derive(Default)]
pub(super) struct UnsortedSegments {
    /// By sort time, each with its earliest deadline.
    waiting: BTreeMap<Key, (Arc<Segment>, Moment)>,
    /// The key in `waiting` of the segment at each address.
    keys: BTreeMap<usize, Key>,
    /// Segments whose sort time has come, by earliest deadline. So a timer that is about to fire
    /// never waits for a million others to be sorted.
    due: BTreeMap<Key, Arc<Segment>>,
    arrivals: u64,
}

impl UnsortedSegments {
    /// Takes in a segment from the inbox, which may be here already.
    pub(super) fn receive(&mut self, segment: Arc<Segment>) {
        let Urgency { earliest, sort_time } = segment.dequeue();
        self.arrivals += 1;
        let key = (sort_time, self.arrivals);
        if let Some(old) = self.keys.insert(Arc::as_ptr(&segment).addr(), key) {
            self.waiting.remove(&old);
        }
        self.waiting.insert(key, (segment, earliest));
    }

    /// Of the segments that may be sorted at `now`, the one with the earliest deadline, unless that
    /// is after `limit`.
    pub(super) fn pop(&mut self, now: Moment, limit: Moment) -> Option<Arc<Segment>> {
        while let Some(first) = self.waiting.first_entry().filter(|first| first.key().0 <= now) {
            let ((_, arrival), (segment, earliest)) = first.remove_entry();
            self.keys.remove(&Arc::as_ptr(&segment).addr());
            self.due.insert((earliest, arrival), segment);
        }
        debug_assert_eq!(self.keys.len(), self.waiting.len());
        self.due.first_entry().filter(|first| first.key().0 <= limit).map(|first| first.remove())
    }

    /// When there is next a segment to sort. No unsorted timer is due before that.
    pub(super) fn next_work(&self) -> Moment {
        if !self.due.is_empty() {
            return Moment::ZERO;
        }
        self.waiting.first_key_value().map_or(Moment::NEVER, |(key, _)| key.0)
    }
}
