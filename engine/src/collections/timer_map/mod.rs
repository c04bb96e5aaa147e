//! [`TimerMap`], with its entries and iterators.

mod entry;
mod iter;
mod keyed;
mod traits;

pub use entry::{Entry, OccupiedEntry, VacantEntry};
pub use iter::{IntoIter, Iter, IterMut};

use super::slab::Index;
use super::timers::Timers;
use hashbrown::HashTable;
use std::future;
use std::hash::RandomState;
use std::task::{Context, Poll};
use std::time::Instant;

/// Holds values until their deadlines, under keys that are looked up as in a `HashMap`.
///
/// It treats time as a [`TimerQueue`](crate::TimerQueue) does. An insert replaces the value and its
/// deadline in one step, so an old deadline never takes a fresh value with it.
///
/// ```
/// use shardwheel::TimerMap;
/// use std::time::{Duration, Instant};
///
/// let (start, minute) = (Instant::now(), Duration::from_secs(60));
/// let mut cache = TimerMap::new();
/// cache.insert("rate".to_owned(), 1.08, start + minute);
/// assert_eq!(cache.insert("rate".to_owned(), 1.09, start + 2 * minute), Some(1.08));
///
/// assert_eq!(cache.pop_expired(start + minute), None);
/// assert_eq!(cache.get("rate"), Some(&1.09));
/// assert_eq!(cache.pop_expired(start + 2 * minute), Some(("rate".to_owned(), 1.09)));
/// ```
///
/// With the `stream` feature it is a `Stream` of its expired pairs, which never ends.
#[derive(Clone)]
pub struct TimerMap<K, V, S = RandomState> {
    timers: Timers<Pair<K, V>>,
    /// The index of each pair in `timers`.
    table: HashTable<Index>,
    hasher: S,
}

#[derive(Clone)]
struct Pair<K, V> {
    key: K,
    value: V,
    /// Kept so that neither expiry nor growth has to hash a key again.
    hash: u64,
}

impl<K, V> TimerMap<K, V> {
    /// An empty map.
    pub fn new() -> Self {
        Self::with_capacity(0)
    }

    /// An empty map with room for at least `capacity` pairs.
    ///
    /// # Panics
    /// If that is more than a map can hold, which is about four billion.
    pub fn with_capacity(capacity: usize) -> Self {
        Self::with_capacity_and_hasher(capacity, RandomState::new())
    }
}

impl<K, V, S> TimerMap<K, V, S> {
    /// An empty map that hashes its keys with `hasher`.
    pub fn with_hasher(hasher: S) -> Self {
        Self::with_capacity_and_hasher(0, hasher)
    }

    /// An empty map with room for at least `capacity` pairs, which hashes its keys with `hasher`.
    ///
    /// # Panics
    /// If that is more than a map can hold, which is about four billion.
    pub fn with_capacity_and_hasher(capacity: usize, hasher: S) -> Self {
        let timers = Timers::with_capacity(capacity);
        Self { timers, table: HashTable::with_capacity(capacity), hasher }
    }

    /// What hashes the keys.
    pub fn hasher(&self) -> &S {
        &self.hasher
    }

    /// When to call [`pop_expired`](Self::pop_expired) next. `None` if the map is empty.
    ///
    /// See [`TimerQueue::next_deadline`](crate::TimerQueue::next_deadline).
    pub fn next_deadline(&self) -> Option<Instant> {
        self.timers.next_deadline()
    }

    /// Takes out the pair with the first deadline, unless that is after `now`.
    ///
    /// `now` may be before that of an earlier call.
    #[inline]
    pub fn pop_expired(&mut self, now: impl Into<Instant>) -> Option<(K, V)> {
        self.timers.pop_expired(now.into()).map(|(index, pair)| self.unlist(index, pair))
    }

    /// The pair with the first deadline, due or not, and that deadline.
    ///
    /// See [`TimerQueue::peek_earliest`](crate::TimerQueue::peek_earliest) for what it costs.
    pub fn peek_earliest(&mut self) -> Option<(&K, &V, Instant)> {
        let index = self.timers.earliest()?;
        let pair = &self.timers.slab[index].value;
        Some((&pair.key, &pair.value, self.timers.deadline(index)))
    }

    /// Takes out the pair that [`peek_earliest`](Self::peek_earliest) shows, due or not. This is
    /// how a full cache makes room.
    pub fn pop_earliest(&mut self) -> Option<(K, V)> {
        self.timers.pop_earliest().map(|(index, pair)| self.unlist(index, pair))
    }

    /// Waits for the next pair to fall due on the [current](crate::Scheduler::current) scheduler.
    ///
    /// It stays pending while the map is empty. It is cancel-safe: a pair leaves the map only as it
    /// is returned, so this can be a branch of a `select!`. A loop that always finds a due pair
    /// yields to other tasks now and then.
    ///
    /// # Panics
    /// If this is the first use of [`global`](crate::global), and its threads cannot start.
    pub async fn expired(&mut self) -> (K, V) {
        future::poll_fn(|context| self.poll_expired(context)).await
    }

    /// [`expired`](Self::expired) as a poll method. The task of the last call that was pending is
    /// woken when a pair falls due, even one that is inserted or reset after that call.
    ///
    /// # Panics
    /// As `expired` does.
    pub fn poll_expired(&mut self, context: &mut Context<'_>) -> Poll<(K, V)> {
        self.timers.poll_expired(context).map(|(index, pair)| self.unlist(index, pair))
    }

    /// How many pairs it holds, due or not.
    #[inline]
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether it holds no pair.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    /// How many pairs it has room for. Their order takes a few more bytes each, as they come.
    pub fn capacity(&self) -> usize {
        self.table.capacity().min(self.timers.slab.capacity())
    }

    /// Makes room for at least `additional` more pairs.
    ///
    /// # Panics
    /// If that is more than a map can hold, which is about four billion.
    pub fn reserve(&mut self, additional: usize) {
        self.timers.slab.reserve(additional);
        self.table.reserve(additional, |&index| self.timers.slab[index].value.hash);
    }

    /// Gives back the room that it does not need.
    pub fn shrink_to_fit(&mut self) {
        // No index is known outside the map, so the pairs can move to a slab without gaps.
        self.table = HashTable::with_capacity(self.len());
        self.timers.compact();
        for index in self.timers.slab.indices() {
            let hash = |&index: &Index| self.timers.slab[index].value.hash;
            self.table.insert_unique(hash(&index), index, hash);
        }
    }

    /// Drops every pair, and keeps the room.
    pub fn clear(&mut self) {
        self.retain(|_, _| false);
    }

    /// Drops the pairs for which `keep` is false, visiting them in no particular order.
    pub fn retain(&mut self, mut keep: impl FnMut(&K, &mut V) -> bool) {
        for index in self.timers.slab.indices() {
            let removed = self.timers.remove_if(index, |_, pair| !keep(&pair.key, &mut pair.value));
            if let Some(pair) = removed {
                self.unlist(index, pair);
            }
        }
    }

    /// The keys and values, in no particular order.
    pub fn iter(&self) -> Iter<'_, K, V> {
        Iter::new(&self.timers.slab)
    }

    /// The keys and values, in no particular order, to change the values.
    pub fn iter_mut(&mut self) -> IterMut<'_, K, V> {
        IterMut::new(&mut self.timers.slab)
    }

    /// The keys, in no particular order.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &K> {
        self.iter().map(|(key, _)| key)
    }

    /// The values, in no particular order.
    pub fn values(&self) -> impl ExactSizeIterator<Item = &V> {
        self.iter().map(|(_, value)| value)
    }

    /// The values, in no particular order, to change them.
    pub fn values_mut(&mut self) -> impl ExactSizeIterator<Item = &mut V> {
        self.iter_mut().map(|(_, value)| value)
    }

    /// Takes a pair that has left `timers` out of the table too.
    #[inline]
    fn unlist(&mut self, index: Index, pair: Pair<K, V>) -> (K, V) {
        let listed = self.table.find_entry(pair.hash, |&listed| listed == index);
        listed.ok().expect("a listed pair").remove();
        (pair.key, pair.value)
    }
}
