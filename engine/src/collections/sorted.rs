//! The values that are on the timeline but not in the wheel, in the order of their deadlines.

use super::slab::{Entry, Index};
use crate::wheel::Time;
use std::collections::BTreeSet;
use std::num::NonZeroU32;

/// Ties go by the cell's generation. A new value takes the cell of the last one that left, so by the
/// index alone a cache with equal deadlines would always evict its newest value.
#[derive(Clone, Default)]
pub(super) struct Sorted(BTreeSet<(Time, NonZeroU32, Index)>);

impl Sorted {
    pub(super) fn insert<T>(&mut self, index: Index, entry: &Entry<T>) {
        self.0.insert((entry.deadline, entry.generation(), index));
    }

    /// `entry` must have the deadline that it was inserted with.
    pub(super) fn remove<T>(&mut self, index: Index, entry: &Entry<T>) {
        let was_there = self.0.remove(&(entry.deadline, entry.generation(), index));
        debug_assert!(was_there);
    }

    #[inline]
    pub(super) fn first(&self) -> Option<(Time, Index)> {
        self.0.first().map(|&(time, _, index)| (time, index))
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn into_indices(self) -> impl Iterator<Item = Index> {
        self.0.into_iter().map(|(_, _, index)| index)
    }
}
