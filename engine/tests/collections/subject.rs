//! One interface to both collections, for the model.

use shardwheel::{Key, TimerMap, TimerQueue};
use std::collections::BTreeMap;
use std::time::Instant;

/// A collection of ids, each of which is its own name.
pub trait Subject: Default + Clone {
    fn insert(&mut self, id: usize, deadline: Instant);
    fn reset(&mut self, id: usize, deadline: Instant) -> bool;
    fn remove(&mut self, id: usize) -> Option<usize>;
    fn get(&self, id: usize) -> (Option<usize>, Option<Instant>);
    fn pop_expired(&mut self, now: Instant) -> Option<usize>;
    fn peek_earliest(&mut self) -> Option<(usize, Instant)>;
    fn pop_earliest(&mut self) -> Option<usize>;
    /// Moves the deadline of an id that is not due at `now`, or else inserts it. True if it moved.
    fn refresh(&mut self, id: usize, now: Instant, deadline: Instant) -> bool;
    fn next_deadline(&self) -> Option<Instant>;
    fn retain(&mut self, keep: impl Fn(usize) -> bool);
    fn shrink_to_fit(&mut self);
    fn ids(&self) -> impl ExactSizeIterator<Item = usize>;
}

/// Keeps each id's last key, stale or not.
#[derive(Clone, Default)]
pub struct Keyed(TimerQueue<usize>, BTreeMap<usize, Key>);

impl Subject for Keyed {
    fn insert(&mut self, id: usize, deadline: Instant) {
        let key = self.0.insert(id, deadline);
        if let Some(replaced) = self.1.insert(id, key) {
            self.0.remove(replaced);
        }
    }

    fn reset(&mut self, id: usize, deadline: Instant) -> bool {
        self.0.reset(self.1[&id], deadline)
    }

    fn remove(&mut self, id: usize) -> Option<usize> {
        self.0.remove(self.1[&id])
    }

    fn get(&self, id: usize) -> (Option<usize>, Option<Instant>) {
        (self.0.get(self.1[&id]).copied(), self.0.deadline(self.1[&id]))
    }

    fn pop_expired(&mut self, now: Instant) -> Option<usize> {
        self.0.pop_expired(now)
    }

    fn peek_earliest(&mut self) -> Option<(usize, Instant)> {
        let (key, &id, deadline) = self.0.peek_earliest()?;
        assert_eq!(key, self.1[&id]);
        Some((id, deadline))
    }

    fn pop_earliest(&mut self) -> Option<usize> {
        self.0.pop_earliest()
    }

    fn refresh(&mut self, id: usize, now: Instant, deadline: Instant) -> bool {
        let moved = self.get(id).1 > Some(now) && self.reset(id, deadline);
        if !moved {
            self.insert(id, deadline);
        }
        moved
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.0.next_deadline()
    }

    fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        self.0.retain(|_, id| keep(*id));
    }

    fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }

    fn ids(&self) -> impl ExactSizeIterator<Item = usize> {
        self.0.iter().map(|(key, &id)| if key == self.1[&id] { id } else { usize::MAX })
    }
}

impl Subject for TimerMap<usize, usize> {
    fn insert(&mut self, id: usize, deadline: Instant) {
        let before = self.get(&id).copied();
        assert_eq!(self.insert(id, id, deadline), before);
    }

    fn reset(&mut self, id: usize, deadline: Instant) -> bool {
        self.reset(&id, deadline)
    }

    fn remove(&mut self, id: usize) -> Option<usize> {
        self.remove(&id)
    }

    fn get(&self, id: usize) -> (Option<usize>, Option<Instant>) {
        (self.get(&id).copied(), self.deadline(&id))
    }

    fn pop_expired(&mut self, now: Instant) -> Option<usize> {
        self.pop_expired(now).inspect(|(key, value)| assert_eq!(key, value)).map(|pair| pair.0)
    }

    fn peek_earliest(&mut self) -> Option<(usize, Instant)> {
        let (&key, &value, deadline) = self.peek_earliest()?;
        assert_eq!(key, value);
        Some((key, deadline))
    }

    fn pop_earliest(&mut self) -> Option<usize> {
        self.pop_earliest().inspect(|(key, value)| assert_eq!(key, value)).map(|pair| pair.0)
    }

    fn refresh(&mut self, id: usize, now: Instant, deadline: Instant) -> bool {
        let (found, mut moved) = (self.get_unexpired(&id, now).copied(), false);
        let entry = self.entry_unexpired(id, now).and_modify(|_| moved = true);
        assert_eq!(*entry.and_reset(deadline).or_insert(id, deadline), id);
        assert_eq!(found, moved.then_some(id));
        moved
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.next_deadline()
    }

    fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        self.retain(|id, _| keep(*id));
    }

    fn shrink_to_fit(&mut self) {
        self.shrink_to_fit();
    }

    fn ids(&self) -> impl ExactSizeIterator<Item = usize> {
        assert_eq!(self.len(), self.keys().len());
        self.keys().copied()
    }
}
