//! One key's place in a map, looked up once.

use super::Pair;
use crate::collections::slab::Index;
use crate::collections::timers::Timers;
use hashbrown::hash_table;
use std::time::Instant;
use std::{fmt, mem};

/// A key's place in a [`TimerMap`](super::TimerMap), from [`entry`](super::TimerMap::entry).
///
/// It works as that of a `HashMap`, but whatever stores a value takes its deadline too.
#[derive(Debug)]
pub enum Entry<'a, K, V> {
    /// The key has a value.
    Occupied(OccupiedEntry<'a, K, V>),
    /// The key has no value.
    Vacant(VacantEntry<'a, K, V>),
}

/// An [`Entry`] that has a value.
pub struct OccupiedEntry<'a, K, V> {
    pub(super) timers: &'a mut Timers<Pair<K, V>>,
    pub(super) listed: hash_table::OccupiedEntry<'a, Index>,
}

/// An [`Entry`] that has no value.
pub struct VacantEntry<'a, K, V> {
    pub(super) timers: &'a mut Timers<Pair<K, V>>,
    pub(super) unlisted: hash_table::VacantEntry<'a, Index>,
    pub(super) key: K,
    pub(super) hash: u64,
}

impl<'a, K, V> Entry<'a, K, V> {
    /// The entry's key.
    pub fn key(&self) -> &K {
        match self {
            Self::Occupied(entry) => entry.key(),
            Self::Vacant(entry) => entry.key(),
        }
    }

    /// The value, which is `default` until `deadline` if there was none. A value that was there
    /// keeps its own deadline.
    pub fn or_insert(self, default: V, deadline: impl Into<Instant>) -> &'a mut V {
        self.or_insert_with(|| default, deadline)
    }

    /// Like [`or_insert`](Self::or_insert), and makes the value only if it is needed.
    pub fn or_insert_with(
        self,
        default: impl FnOnce() -> V,
        deadline: impl Into<Instant>,
    ) -> &'a mut V {
        self.or_insert_with_key(|_| default(), deadline)
    }

    /// Like [`or_insert_with`](Self::or_insert_with), and makes the value from the key.
    pub fn or_insert_with_key(
        self,
        default: impl FnOnce(&K) -> V,
        deadline: impl Into<Instant>,
    ) -> &'a mut V {
        match self {
            Self::Occupied(entry) => entry.into_mut(),
            Self::Vacant(entry) => {
                let value = default(entry.key());
                entry.insert(value, deadline)
            }
        }
    }

    /// Like [`or_insert`](Self::or_insert), with the type's default value.
    pub fn or_default(self, deadline: impl Into<Instant>) -> &'a mut V
    where
        V: Default,
    {
        self.or_insert_with(V::default, deadline)
    }

    /// Changes the value, if there is one. Its deadline stays.
    pub fn and_modify(mut self, modify: impl FnOnce(&mut V)) -> Self {
        if let Self::Occupied(entry) = &mut self {
            modify(entry.get_mut());
        }
        self
    }

    /// Moves the value's deadline, if there is a value.
    pub fn and_reset(mut self, deadline: impl Into<Instant>) -> Self {
        if let Self::Occupied(entry) = &mut self {
            entry.reset(deadline);
        }
        self
    }

    /// Sets both the value and its deadline, whether there was a value or not.
    pub fn insert_entry(self, value: V, deadline: impl Into<Instant>) -> OccupiedEntry<'a, K, V> {
        match self {
            Self::Occupied(mut entry) => {
                entry.insert(value, deadline);
                entry
            }
            Self::Vacant(entry) => entry.insert_entry(value, deadline),
        }
    }
}

impl<'a, K, V> OccupiedEntry<'a, K, V> {
    /// The key that the map holds.
    pub fn key(&self) -> &K {
        &self.timers.slab[self.index()].value.key
    }

    /// The value.
    pub fn get(&self) -> &V {
        &self.timers.slab[self.index()].value.value
    }

    /// The value, to change it. Its deadline stays.
    pub fn get_mut(&mut self) -> &mut V {
        &mut self.timers.slab[*self.listed.get()].value.value
    }

    /// Like [`get_mut`](Self::get_mut), for as long as the map is borrowed.
    pub fn into_mut(self) -> &'a mut V {
        &mut self.timers.slab[*self.listed.get()].value.value
    }

    /// The value's deadline, exactly as it was given.
    pub fn deadline(&self) -> Instant {
        self.timers.deadline(self.index())
    }

    /// Moves the deadline, earlier or later.
    pub fn reset(&mut self, deadline: impl Into<Instant>) {
        self.timers.reset_index(self.index(), deadline.into());
    }

    /// Replaces both the value and its deadline, and returns the old value.
    pub fn insert(&mut self, value: V, deadline: impl Into<Instant>) -> V {
        self.reset(deadline);
        mem::replace(self.get_mut(), value)
    }

    /// Takes the value out.
    pub fn remove(self) -> V {
        self.remove_entry().1
    }

    /// Takes the key and the value out.
    pub fn remove_entry(self) -> (K, V) {
        let pair = self.timers.remove(self.listed.remove().0);
        (pair.key, pair.value)
    }

    /// Drops the value, and keeps its key and its place in the table for the next one.
    pub(super) fn vacate(self) -> VacantEntry<'a, K, V> {
        let (index, unlisted) = self.listed.remove();
        let Pair { key, hash, .. } = self.timers.remove(index);
        VacantEntry { timers: self.timers, unlisted, key, hash }
    }

    fn index(&self) -> Index {
        *self.listed.get()
    }
}

impl<'a, K, V> VacantEntry<'a, K, V> {
    /// The key that a value would be inserted under.
    pub fn key(&self) -> &K {
        &self.key
    }

    /// Takes the key, and inserts nothing.
    pub fn into_key(self) -> K {
        self.key
    }

    /// Holds `value` until `deadline`.
    ///
    /// # Panics
    /// If the map is full, at about four billion pairs.
    pub fn insert(self, value: V, deadline: impl Into<Instant>) -> &'a mut V {
        self.insert_entry(value, deadline).into_mut()
    }

    /// Like [`insert`](Self::insert), and returns the entry.
    ///
    /// # Panics
    /// As `insert` does.
    pub fn insert_entry(self, value: V, deadline: impl Into<Instant>) -> OccupiedEntry<'a, K, V> {
        let Self { timers, unlisted, key, hash } = self;
        let index = timers.insert(Pair { key, value, hash }, deadline.into()).index();
        OccupiedEntry { timers, listed: unlisted.insert(index) }
    }
}

impl<K: fmt::Debug, V: fmt::Debug> fmt::Debug for OccupiedEntry<'_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OccupiedEntry")
            .field("key", self.key())
            .field("value", self.get())
            .field("deadline", &self.deadline())
            .finish()
    }
}

impl<K: fmt::Debug, V> fmt::Debug for VacantEntry<'_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("VacantEntry").field(self.key()).finish()
    }
}
