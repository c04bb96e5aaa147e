//! The deadlines that are off the timeline, in order.

use super::slab::Index;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

#[derive(Clone, Default)]
pub(super) struct Outliers {
    sorted: BTreeSet<(Instant, Index)>,
    deadlines: BTreeMap<Index, Instant>,
}

impl Outliers {
    pub(super) fn insert(&mut self, index: Index, deadline: Instant) {
        self.sorted.insert((deadline, index));
        self.deadlines.insert(index, deadline);
    }

    #[cold]
    pub(super) fn remove(&mut self, index: Index) {
        let deadline = self.deadlines.remove(&index).expect("the index of an outlier");
        self.sorted.remove(&(deadline, index));
    }

    pub(super) fn deadline(&self, index: Index) -> Instant {
        self.deadlines[&index]
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.sorted.is_empty()
    }

    #[inline]
    pub(super) fn first(&self) -> Option<(Instant, Index)> {
        self.sorted.first().copied()
    }
}
