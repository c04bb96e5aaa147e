//! A binary min-heap that can remove and re-key any member in `O(log n)`.
//!
//! The keys are in the array itself, so sifting compares without following a pointer.

use slab::Slab;

/// Names a member, and never a later one that reuses its slot.
#[derive(Clone, Copy, Debug)]
pub struct Ticket {
    slot: u32,
    sequence: u32,
}

#[derive(Clone, Copy)]
struct Node {
    key: u64,
    ticket: Ticket,
}

impl Node {
    fn precedes(&self, other: &Self) -> bool {
        (self.key, self.ticket.sequence) < (other.key, other.ticket.sequence)
    }
}

struct Member<T> {
    position: u32,
    sequence: u32,
    value: T,
}

pub(super) struct IndexedHeap<T> {
    nodes: Vec<Node>,
    members: Slab<Member<T>>,
    sequence: u32,
}

impl<T> IndexedHeap<T> {
    pub(super) fn new() -> Self {
        Self { nodes: Vec::new(), members: Slab::new(), sequence: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn first(&self) -> Option<(u64, Ticket)> {
        self.nodes.first().map(|node| (node.key, node.ticket))
    }

    /// Also tells whether the new member is the first.
    pub(super) fn push(&mut self, key: u64, value: T) -> (Ticket, bool) {
        self.sequence = self.sequence.wrapping_add(1);
        let slot = self.members.insert(Member { position: 0, sequence: self.sequence, value });
        let node = Node { key, ticket: Ticket { slot: slot as u32, sequence: self.sequence } };
        self.nodes.push(node);
        (node.ticket, self.sift(self.nodes.len() - 1, node) == 0)
    }

    pub(super) fn remove(&mut self, ticket: Ticket) -> Option<T> {
        let position = self.position(ticket)?;
        let last = self.nodes.pop()?;
        if position < self.nodes.len() {
            self.sift(position, last);
        }
        Some(self.members.remove(ticket.slot as usize).value)
    }

    /// Tells whether the member is now the first. `None` if it is gone.
    pub(super) fn rekey(&mut self, ticket: Ticket, key: u64) -> Option<bool> {
        Some(self.sift(self.position(ticket)?, Node { key, ticket }) == 0)
    }

    fn position(&self, ticket: Ticket) -> Option<usize> {
        let member = self.members.get(ticket.slot as usize)?;
        (member.sequence == ticket.sequence).then_some(member.position as usize)
    }

    /// Moves the hole up or down until `node` belongs there.
    fn sift(&mut self, start: usize, node: Node) -> usize {
        let mut hole = start;
        while hole > 0 && node.precedes(&self.nodes[(hole - 1) / 2]) {
            self.put(hole, self.nodes[(hole - 1) / 2]);
            hole = (hole - 1) / 2;
        }
        while hole >= start && 2 * hole + 1 < self.nodes.len() {
            let left = 2 * hole + 1;
            let right_first =
                self.nodes.get(left + 1).is_some_and(|r| r.precedes(&self.nodes[left]));
            let child = left + usize::from(right_first);
            if !self.nodes[child].precedes(&node) {
                break;
            }
            self.put(hole, self.nodes[child]);
            hole = child;
        }
        self.put(hole, node);
        hole
    }

    fn put(&mut self, position: usize, node: Node) {
        self.nodes[position] = node;
        self.members[node.ticket.slot as usize].position = position as u32;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn agrees_with_a_sorted_set() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut heap, mut model, mut issued) = (IndexedHeap::new(), BTreeSet::new(), Vec::new());
        for id in 0..20_000 {
            let key = random.u64(..500);
            issued.push((heap.push(key, id).0, key));
            model.insert((key, id));

            let victim = random.usize(..=id);
            let (ticket, old_key) = issued[victim];
            let was_there = model.remove(&(old_key, victim));
            if random.bool() {
                assert_eq!(heap.remove(ticket), was_there.then_some(victim));
            } else {
                issued[victim].1 = random.u64(..500);
                assert_eq!(heap.rekey(ticket, issued[victim].1).is_some(), was_there);
                model.extend(was_there.then_some((issued[victim].1, victim)));
            }
        }
        let drained = std::iter::from_fn(|| {
            let (key, ticket) = heap.first()?;
            Some((key, heap.remove(ticket)?))
        });
        assert_eq!(drained.collect::<Vec<_>>(), Vec::from_iter(model));
    }
}
