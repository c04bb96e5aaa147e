//! The methods that look a key up.

use super::{Entry, OccupiedEntry, Pair, TimerMap, VacantEntry};
use crate::collections::slab::Index;
use hashbrown::hash_table;
use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::mem;
use std::time::Instant;

impl<K: Hash + Eq, V, S: BuildHasher> TimerMap<K, V, S> {
    /// Holds `value` under `key` until `deadline`.
    ///
    /// If the key was there, this replaces both its value and its deadline, and returns the old
    /// value, even one that was due. As in a `HashMap`, the old key stays.
    ///
    /// # Panics
    /// If the map is full, at about four billion pairs.
    #[inline]
    pub fn insert(&mut self, key: K, value: V, deadline: impl Into<Instant>) -> Option<V> {
        let (hash, deadline) = (self.hasher.hash_one(&key), deadline.into());
        if let Some(index) = self.find_hashed(hash, &key) {
            self.timers.reset_index(index, deadline);
            return Some(mem::replace(&mut self.timers.slab[index].value.value, value));
        }
        let index = self.timers.insert(Pair { key, value, hash }, deadline).index();
        self.table.insert_unique(hash, index, |&index| self.timers.slab[index].value.hash);
        None
    }

    /// The place of `key`, to read, change or fill it with one lookup. A value that is due still
    /// occupies it, unlike with [`entry_unexpired`](Self::entry_unexpired).
    ///
    /// ```
    /// # use std::time::{Duration, Instant};
    /// let idle_at = Instant::now() + Duration::from_secs(60);
    /// let mut visits = shardwheel::TimerMap::new();
    /// for user in ["ada", "bob", "ada"] {
    ///     *visits.entry(user).and_reset(idle_at).or_insert(0, idle_at) += 1;
    /// }
    /// assert_eq!(visits.get("ada"), Some(&2));
    /// ```
    #[inline]
    pub fn entry(&mut self, key: K) -> Entry<'_, K, V> {
        let (hash, timers) = (self.hasher.hash_one(&key), &mut self.timers);
        let is_match = |&index: &Index| timers.slab[index].value.key == key;
        match self.table.entry(hash, is_match, |&index| timers.slab[index].value.hash) {
            hash_table::Entry::Occupied(listed) => {
                Entry::Occupied(OccupiedEntry { timers, listed })
            }
            hash_table::Entry::Vacant(unlisted) => {
                Entry::Vacant(VacantEntry { timers, unlisted, key, hash })
            }
        }
    }

    /// Like [`entry`](Self::entry), but a value that is due at `now` is dropped, and its entry is
    /// vacant. That value does not come out of [`pop_expired`](Self::pop_expired).
    ///
    /// ```
    /// # use std::time::{Duration, Instant};
    /// let (start, minute) = (Instant::now(), Duration::from_secs(60));
    /// let mut requests = shardwheel::TimerMap::new();
    /// let counts = [start, start + minute / 2, start + minute].map(|now| {
    ///     *requests.entry_unexpired("ada", now).and_modify(|n| *n += 1).or_insert(1, now + minute)
    /// });
    /// assert_eq!(counts, [1, 2, 1]);
    /// ```
    #[inline]
    pub fn entry_unexpired(&mut self, key: K, now: impl Into<Instant>) -> Entry<'_, K, V> {
        match self.entry(key) {
            Entry::Occupied(entry) if entry.deadline() <= now.into() => {
                Entry::Vacant(entry.vacate())
            }
            entry => entry,
        }
    }

    /// Moves a pair's deadline, earlier or later. False if the key is not there.
    #[inline]
    pub fn reset<Q: Hash + Eq + ?Sized>(&mut self, key: &Q, deadline: impl Into<Instant>) -> bool
    where
        K: Borrow<Q>,
    {
        self.find(key).map(|index| self.timers.reset_index(index, deadline.into())).is_some()
    }

    /// Takes a value out, whether it is due or not.
    #[inline]
    pub fn remove<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.remove_entry(key).map(|(_, value)| value)
    }

    /// Like [`remove`](Self::remove), and returns the stored key too.
    #[inline]
    pub fn remove_entry<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<(K, V)>
    where
        K: Borrow<Q>,
    {
        let is_match = |&index: &Index| self.timers.slab[index].value.key.borrow() == key;
        let (index, _) = self.table.find_entry(self.hasher.hash_one(key), is_match).ok()?.remove();
        self.timers.remove_if(index, |_, _| true).map(|pair| (pair.key, pair.value))
    }

    /// The value under `key`, even one that is due. [`get_unexpired`](Self::get_unexpired) leaves
    /// those out.
    #[inline]
    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.find(key).map(|index| &self.timers.slab[index].value.value)
    }

    /// The value under `key`, to change it. Its deadline stays.
    #[inline]
    pub fn get_mut<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        self.find(key).map(|index| &mut self.timers.slab[index].value.value)
    }

    /// The value under `key`, unless it is due at `now`. A due value stays in the map until it is
    /// taken out.
    #[inline]
    pub fn get_unexpired<Q: Hash + Eq + ?Sized>(
        &self,
        key: &Q,
        now: impl Into<Instant>,
    ) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.find_unexpired(key, now.into()).map(|index| &self.timers.slab[index].value.value)
    }

    /// Like [`get_unexpired`](Self::get_unexpired), to change the value. Its deadline stays.
    #[inline]
    pub fn get_unexpired_mut<Q: Hash + Eq + ?Sized>(
        &mut self,
        key: &Q,
        now: impl Into<Instant>,
    ) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        self.find_unexpired(key, now.into()).map(|index| &mut self.timers.slab[index].value.value)
    }

    /// Whether the key is there.
    #[inline]
    pub fn contains_key<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.find(key).is_some()
    }

    /// The deadline of the value under `key`, exactly as it was given.
    pub fn deadline<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<Instant>
    where
        K: Borrow<Q>,
    {
        self.find(key).map(|index| self.timers.deadline(index))
    }

    #[inline]
    fn find<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<Index>
    where
        K: Borrow<Q>,
    {
        self.find_hashed(self.hasher.hash_one(key), key)
    }

    #[inline]
    fn find_unexpired<Q: Hash + Eq + ?Sized>(&self, key: &Q, now: Instant) -> Option<Index>
    where
        K: Borrow<Q>,
    {
        self.find(key).filter(|&index| self.timers.deadline(index) > now)
    }

    #[inline]
    fn find_hashed<Q: Eq + ?Sized>(&self, hash: u64, key: &Q) -> Option<Index>
    where
        K: Borrow<Q>,
    {
        self.table.find(hash, |&index| self.timers.slab[index].value.key.borrow() == key).copied()
    }
}
