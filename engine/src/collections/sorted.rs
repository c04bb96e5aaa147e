//! The values that are on the timeline but not in the wheel, in the order of their deadlines.
//!
//! A cache that gives every value the same lifetime makes its deadlines in order, and a [`SortedRun`] takes
//! those. A tree takes the others.

use super::run::SortedRun;
use super::slab::{Index, Occupant};
use crate::wheel::{Place, Time};
use std::collections::BTreeMap;
use std::num::NonZeroU32;

const IN_RUN: Place = Place(Place::LIMIT + 1);
const IN_TREE: Place = Place(Place::LIMIT + 2);

#[derive(Clone, Default)]
pub(super) struct Sorted {
    run: SortedRun,
    /// A set has no `first_entry`.
    tree: BTreeMap<Rank, ()>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    deadline: Time,
    /// A new value takes the cell of the last one that left. If ties went by the index alone, a
    /// cache with equal deadlines would always evict its newest value.
    generation: NonZeroU32,
    index: Index,
}

impl Rank {
    #[inline(always)]
    fn new<T>(index: Index, entry: &Occupant<T>) -> Self {
        Self { deadline: entry.deadline, generation: entry.generation(), index }
    }
}

impl Sorted {
    /// Returns the entry's place, which is above [`Place::LIMIT`].
    #[inline(always)]
    pub(super) fn insert<T>(&mut self, index: Index, entry: &Occupant<T>) -> Place {
        if self.run.try_insert(index, entry.deadline) {
            return IN_RUN;
        }
        self.tree.insert(Rank::new(index, entry), ());
        IN_TREE
    }

    /// `entry` must have the deadline that it was inserted with, and the place that it was given.
    #[inline(always)]
    pub(super) fn remove<T>(&mut self, index: Index, entry: &Occupant<T>) {
        if entry.place == IN_RUN {
            self.run.remove(index);
        } else {
            let removed = self.tree.remove(&Rank::new(index, entry));
            debug_assert!(removed.is_some());
        }
    }

    #[inline(always)]
    pub(super) fn first(&self) -> Option<(Time, Index)> {
        let in_tree = self.tree.first_key_value().map(|(rank, ())| (rank.deadline, rank.index));
        match (self.run.first(), in_tree) {
            (Some(in_run), Some(in_tree)) if in_tree.0 < in_run.0 => Some(in_tree),
            (in_run, in_tree) => in_run.or(in_tree),
        }
    }

    #[inline(always)]
    pub(super) fn pop_first(&mut self) -> Option<Index> {
        match (self.run.first(), self.tree.first_entry()) {
            (Some((deadline, _)), Some(first)) if first.key().deadline < deadline => {
                Some(first.remove_entry().0.index)
            }
            (Some((_, index)), _) => {
                self.run.remove(index);
                Some(index)
            }
            (None, first) => first.map(|first| first.remove_entry().0.index),
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.run.first().is_none() && self.tree.is_empty()
    }

    /// Frees the room for the cells from number `end` on, which must all be vacant.
    pub(super) fn shrink_to(&mut self, end: usize) {
        self.run.shrink_to(end);
    }
}
