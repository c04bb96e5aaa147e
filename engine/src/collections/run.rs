//! A sorted list that grows only at its ends, and so takes constant time.

use super::slab::Index;
use crate::wheel::Time;

#[derive(Clone, Default)]
pub(super) struct SortedRun {
    /// By the number of the index. A node means nothing unless its index is in the list.
    nodes: Vec<ListNode>,
    first: Option<Index>,
    last: Option<Index>,
}

#[derive(Clone, Copy)]
struct ListNode {
    deadline: Time,
    previous: Option<Index>,
    next: Option<Index>,
}

impl SortedRun {
    /// False if `deadline` belongs between the ends.
    #[inline(always)]
    pub(super) fn try_insert(&mut self, index: Index, deadline: Time) -> bool {
        let (previous, next) = if self.last.is_none_or(|last| self.deadline(last) <= deadline) {
            (self.last, None)
        } else if self.first.is_some_and(|first| deadline < self.deadline(first)) {
            (None, self.first)
        } else {
            return false;
        };
        let node = ListNode { deadline, previous, next };
        match self.nodes.get_mut(index.number()) {
            Some(unused) => *unused = node,
            None => self.nodes.resize(index.number() + 1, node),
        }
        *self.after(previous) = Some(index);
        *self.before(next) = Some(index);
        true
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, index: Index) {
        let ListNode { previous, next, .. } = self.nodes[index.number()];
        *self.after(previous) = next;
        *self.before(next) = previous;
    }

    #[inline(always)]
    pub(super) fn first(&self) -> Option<(Time, Index)> {
        self.first.map(|index| (self.deadline(index), index))
    }

    /// Frees the nodes from `end` on. None of them may be in the list.
    pub(super) fn shrink_to(&mut self, end: usize) {
        self.nodes.truncate(end);
        self.nodes.shrink_to_fit();
    }

    #[inline(always)]
    fn deadline(&self, index: Index) -> Time {
        self.nodes[index.number()].deadline
    }

    /// The link to what follows `index`. The first node follows `None`.
    #[inline(always)]
    fn after(&mut self, index: Option<Index>) -> &mut Option<Index> {
        index.map_or(&mut self.first, |index| &mut self.nodes[index.number()].next)
    }

    /// The link to what precedes `index`. The last node precedes `None`.
    #[inline(always)]
    fn before(&mut self, index: Option<Index>) -> &mut Option<Index> {
        index.map_or(&mut self.last, |index| &mut self.nodes[index.number()].previous)
    }
}
