//! A thread's full segments. The thread fills them again by itself once their timers are cancelled, so
//! that its memory follows its live timers even if the shard gets no CPU time.

use super::segment::Segment;
use crate::clock::Moment;
use crate::sync::{Arc, Weak};
use std::collections::VecDeque;
use std::sync::Mutex;

/// How many old segments are looked at before a new one is allocated. With more than one, the old
/// ones are gone through faster than they are added. Each look may miss the cache.
const TRIES: usize = 3;

/// The lock is only ever tried. A thread that finds it taken does without, and so never waits.
#[derive(Default)]
pub(super) struct FullSegments(Mutex<List>);

#[derive(Default)]
struct List {
    /// Oldest first, each with the time by which its shard was asked to look at it.
    segments: VecDeque<(Weak<Segment>, Moment)>,
    /// How many segments have been freed since the list last dropped its dead references.
    freed: usize,
}

impl FullSegments {
    pub(super) fn push(&self, segment: &Arc<Segment>, requested: Moment) {
        if let Ok(mut list) = self.0.try_lock() {
            list.segments.push_back((Arc::downgrade(segment), requested));
        }
    }

    /// An old segment that is empty again.
    #[cold]
    pub(super) fn reuse(&self) -> Option<(Arc<Segment>, Moment)> {
        let segments = &mut self.0.try_lock().ok()?.segments;
        for _ in 0..TRIES.min(segments.len()) {
            let (old, requested) = segments.pop_front()?;
            let Some(segment) = old.upgrade() else { continue };
            if segment.reopen() {
                return Some((segment, requested));
            }
            if !segment.is_sorted() {
                segments.push_back((old, requested));
            }
        }
        None
    }

    /// A weak reference keeps its segment's allocation, and so a page of the heap. The thread may
    /// never set a timer again, so whoever frees the segments lets go of the weak references.
    pub(super) fn note_a_free(&self) {
        let Ok(mut list) = self.0.try_lock() else { return };
        let List { segments, freed } = &mut *list;
        *freed += 1;
        if 2 * *freed >= segments.len() {
            segments.retain(|(segment, _)| segment.strong_count() > 0);
            segments.shrink_to(2 * segments.len());
            *freed = 0;
        }
    }
}
