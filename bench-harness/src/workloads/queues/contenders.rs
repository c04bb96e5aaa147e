//! Each queue and cache behind one interface, with its default settings. The interface costs
//! nothing: its methods are always inlined.

use nexus_timer::{TimerHandle, Wheel};
use shardwheel::{TimerMap, TimerQueue};
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::task::{Context, Poll, Waker};
use std::time::Instant;
use tokio_util::time::{DelayQueue, delay_queue};

/// Holds `u64`s by deadline. A key is used only while its item is there.
pub trait Queue {
    /// Names an item.
    type Key;

    /// An empty queue, whose loop has made one turn at `now`.
    fn new(now: Instant) -> Self;
    /// Adds an item.
    fn insert(&mut self, value: u64, deadline: Instant) -> Self::Key;
    /// Adds an item that is left to expire.
    fn insert_detached(&mut self, value: u64, deadline: Instant) {
        self.insert(value, deadline);
    }
    /// Moves an item's deadline, and returns its key from now on.
    fn reset(&mut self, key: Self::Key, deadline: Instant) -> Self::Key;
    /// Takes an item out.
    fn remove(&mut self, key: Self::Key) -> u64;
    /// Takes out what is due.
    fn expire(&mut self, now: Instant, due: impl FnMut(u64));
    /// Whether nothing is left.
    fn is_empty(&self) -> bool;
}

impl Queue for TimerQueue<u64> {
    type Key = shardwheel::Key;

    fn new(now: Instant) -> Self {
        let mut queue = Self::new();
        assert_eq!(queue.pop_expired(now), None);
        queue
    }

    #[inline(always)]
    fn insert(&mut self, value: u64, deadline: Instant) -> Self::Key {
        self.insert(value, deadline)
    }

    #[inline(always)]
    fn reset(&mut self, key: Self::Key, deadline: Instant) -> Self::Key {
        assert!(self.reset(key, deadline));
        key
    }

    #[inline(always)]
    fn remove(&mut self, key: Self::Key) -> u64 {
        self.remove(key).expect("a live key")
    }

    fn expire(&mut self, now: Instant, due: impl FnMut(u64)) {
        std::iter::from_fn(|| self.pop_expired(now)).for_each(due);
    }

    fn is_empty(&self) -> bool {
        self.is_empty()
    }
}

impl Queue for DelayQueue<u64> {
    type Key = delay_queue::Key;

    fn new(_: Instant) -> Self {
        Self::new()
    }

    #[inline(always)]
    fn insert(&mut self, value: u64, deadline: Instant) -> Self::Key {
        self.insert_at(value, deadline.into())
    }

    #[inline(always)]
    fn reset(&mut self, key: Self::Key, deadline: Instant) -> Self::Key {
        self.reset_at(&key, deadline.into());
        key
    }

    #[inline(always)]
    fn remove(&mut self, key: Self::Key) -> u64 {
        self.remove(&key).into_inner()
    }

    fn expire(&mut self, _: Instant, mut due: impl FnMut(u64)) {
        let mut context = Context::from_waker(Waker::noop());
        while let Poll::Ready(Some(expired)) = self.poll_expired(&mut context) {
            due(expired.into_inner());
        }
    }

    fn is_empty(&self) -> bool {
        self.is_empty()
    }
}

/// The wheel of `nexus-timer`, and the buffer that it expires into.
#[allow(missing_debug_implementations, reason = "its wheel has none")]
pub struct Nexus(Wheel<u64>, Vec<u64>);

impl Queue for Nexus {
    type Key = TimerHandle<u64>;

    fn new(now: Instant) -> Self {
        Self(Wheel::unbounded(4096, now), Vec::new())
    }

    #[inline(always)]
    fn insert(&mut self, value: u64, deadline: Instant) -> Self::Key {
        self.0.schedule(deadline, value)
    }

    fn insert_detached(&mut self, value: u64, deadline: Instant) {
        self.0.schedule_forget(deadline, value);
    }

    #[inline(always)]
    fn reset(&mut self, key: Self::Key, deadline: Instant) -> Self::Key {
        self.0.reschedule(key, deadline)
    }

    #[inline(always)]
    fn remove(&mut self, key: Self::Key) -> u64 {
        self.0.cancel(key).expect("a live key")
    }

    fn expire(&mut self, now: Instant, due: impl FnMut(u64)) {
        self.0.poll_and_rebalance(now, &mut self.1);
        self.1.drain(..).for_each(due);
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// A `BTreeMap` by deadline and serial number.
#[derive(Debug, Default)]
pub struct Sorted {
    items: BTreeMap<(Instant, u64), u64>,
    serial: u64,
}

impl Queue for Sorted {
    type Key = (Instant, u64);

    fn new(_: Instant) -> Self {
        Self::default()
    }

    #[inline(always)]
    fn insert(&mut self, value: u64, deadline: Instant) -> Self::Key {
        self.serial += 1;
        self.items.insert((deadline, self.serial), value);
        (deadline, self.serial)
    }

    #[inline(always)]
    fn reset(&mut self, key: Self::Key, deadline: Instant) -> Self::Key {
        let value = self.remove(key);
        self.insert(value, deadline)
    }

    #[inline(always)]
    fn remove(&mut self, key: Self::Key) -> u64 {
        self.items.remove(&key).expect("a live key")
    }

    fn expire(&mut self, now: Instant, mut due: impl FnMut(u64)) {
        while let Some(first) = self.items.first_entry().filter(|first| first.key().0 <= now) {
            due(first.remove());
        }
    }

    fn is_empty(&self) -> bool {
        self.items.is_empty()
    }
}

/// Holds `u64`s under `u64` keys, each until a deadline. Both contenders use std's hasher.
pub trait Cache: Default {
    /// Sets a key's value and deadline.
    fn insert(&mut self, key: u64, value: u64, deadline: Instant);
    /// Moves a key's deadline, if it is there.
    fn refresh(&mut self, key: u64, deadline: Instant) -> bool;
    /// Takes a key out.
    fn remove(&mut self, key: u64) -> Option<u64>;
}

impl Cache for TimerMap<u64, u64> {
    #[inline(always)]
    fn insert(&mut self, key: u64, value: u64, deadline: Instant) {
        self.insert(key, value, deadline);
    }

    #[inline(always)]
    fn refresh(&mut self, key: u64, deadline: Instant) -> bool {
        self.reset(&key, deadline)
    }

    #[inline(always)]
    fn remove(&mut self, key: u64) -> Option<u64> {
        self.remove(&key)
    }
}

/// A `HashMap` beside a `DelayQueue` of its keys.
#[derive(Debug, Default)]
pub struct DelayedCache {
    values: HashMap<u64, (u64, delay_queue::Key)>,
    deadlines: DelayQueue<u64>,
}

impl Cache for DelayedCache {
    #[inline(always)]
    fn insert(&mut self, key: u64, value: u64, deadline: Instant) {
        match self.values.entry(key) {
            Entry::Occupied(mut entry) => {
                entry.get_mut().0 = value;
                self.deadlines.reset_at(&entry.get().1, deadline.into());
            }
            Entry::Vacant(entry) => {
                entry.insert((value, self.deadlines.insert_at(key, deadline.into())));
            }
        }
    }

    #[inline(always)]
    fn refresh(&mut self, key: u64, deadline: Instant) -> bool {
        let found = self.values.get(&key);
        found.map(|(_, timer)| self.deadlines.reset_at(timer, deadline.into())).is_some()
    }

    #[inline(always)]
    fn remove(&mut self, key: u64) -> Option<u64> {
        let (value, timer) = self.values.remove(&key)?;
        self.deadlines.remove(&timer);
        Some(value)
    }
}
