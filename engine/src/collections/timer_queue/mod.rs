//! [`TimerQueue`] and its iterators.

mod iter;

pub use iter::{IntoIter, Iter, IterMut};

use super::slab::Key;
use super::timers::Timers;
use std::task::{Context, Poll};
use std::time::Instant;
use std::{fmt, future};

/// Holds values until their deadlines, under [`Key`]s that it gives out.
///
/// It starts no thread, and it reads a clock only when it is awaited or polled. Any `Instant`
/// will do as a deadline, whether past, centuries ahead or made up. Values come out in deadline order
/// and never early. Equal deadlines come out in no particular order. A stale key gives `None` or
/// `false`. For keys of your own, see [`TimerMap`](crate::TimerMap).
///
/// ```
/// use shardwheel::TimerQueue;
/// use std::time::{Duration, Instant};
///
/// let (start, second) = (Instant::now(), Duration::from_secs(1));
/// let mut timers = TimerQueue::new();
/// let idle = timers.insert("idle", start + 30 * second);
/// let resend = timers.insert("resend", start + second);
///
/// assert_eq!(timers.pop_expired(start), None);
/// assert_eq!(timers.next_deadline(), Some(start + second));
/// assert_eq!(timers.pop_expired(start + second), Some("resend"));
///
/// assert!(timers.reset(idle, start + 60 * second));
/// assert_eq!(timers.remove(resend), None);
/// ```
///
/// With the `stream` feature it is a `Stream` of its expired values, which never ends.
#[derive(Clone)]
pub struct TimerQueue<T> {
    timers: Timers<T>,
}

impl<T> TimerQueue<T> {
    /// An empty queue.
    pub fn new() -> Self {
        Self::with_capacity(0)
    }

    /// An empty queue with room for at least `capacity` values.
    ///
    /// # Panics
    /// If that is more than a queue can hold, which is about four billion.
    pub fn with_capacity(capacity: usize) -> Self {
        Self { timers: Timers::with_capacity(capacity) }
    }

    /// Holds `value` until `deadline`.
    ///
    /// # Panics
    /// If the queue is full, at about four billion values.
    #[inline(always)]
    pub fn insert(&mut self, value: T, deadline: impl Into<Instant>) -> Key {
        self.timers.insert(value, deadline.into())
    }

    /// Moves a value's deadline, earlier or later. The key stays valid. False if it is stale.
    #[inline]
    pub fn reset(&mut self, key: Key, deadline: impl Into<Instant>) -> bool {
        self.timers.reset(key, deadline.into())
    }

    /// Takes a value out, whether it is due or not. `None` if the key is stale.
    #[inline(always)]
    pub fn remove(&mut self, key: Key) -> Option<T> {
        self.timers.remove_if(key.index(), |found, _| found == key)
    }

    /// The value under `key`. One that is due stays until it is taken out.
    #[inline]
    pub fn get(&self, key: Key) -> Option<&T> {
        self.timers.slab.get(key).map(|entry| &entry.value)
    }

    /// The value under `key`, to change it. Its deadline stays.
    #[inline]
    pub fn get_mut(&mut self, key: Key) -> Option<&mut T> {
        self.timers.slab.get_mut(key).map(|entry| &mut entry.value)
    }

    /// Whether the value of `key` is still in the queue.
    #[inline]
    pub fn contains_key(&self, key: Key) -> bool {
        self.get(key).is_some()
    }

    /// The deadline of the value under `key`, exactly as it was given.
    pub fn deadline(&self, key: Key) -> Option<Instant> {
        self.contains_key(key).then(|| self.timers.deadline(key.index()))
    }

    /// When to call [`pop_expired`](Self::pop_expired) next. `None` if the queue is empty.
    ///
    /// It is never after the first deadline. It can be before it, when a value was removed or
    /// postponed, or when thousands of values are to be sorted ahead of their time. Once
    /// `pop_expired(now)` has returned `None` it is after `now`, so a loop that follows it does not spin.
    ///
    /// ```
    /// # use std::time::{Duration, Instant};
    /// let mut timers = shardwheel::TimerQueue::new();
    /// timers.insert("ping", Instant::now() + Duration::from_millis(2));
    /// while let Some(deadline) = timers.next_deadline() {
    ///     std::thread::sleep(deadline.saturating_duration_since(Instant::now()));
    ///     while let Some(message) = timers.pop_expired(Instant::now()) {
    ///         println!("{message}");
    ///     }
    /// }
    /// ```
    pub fn next_deadline(&self) -> Option<Instant> {
        self.timers.next_deadline()
    }

    /// Takes out the value with the first deadline, unless that is after `now`.
    ///
    /// `now` may be before that of an earlier call.
    #[inline]
    pub fn pop_expired(&mut self, now: impl Into<Instant>) -> Option<T> {
        self.timers.pop_expired(now.into()).map(|(_, value)| value)
    }

    /// The value with the first deadline, due or not, with its key and that deadline.
    ///
    /// It takes `&mut self` because it may have to sort. From the first call of this or of
    /// [`pop_earliest`](Self::pop_earliest) on, the queue sorts each new deadline at once. That
    /// takes logarithmic time, as in a `BTreeMap`, unless the deadlines come in order. A loop that
    /// only needs to know how long to sleep should use [`next_deadline`](Self::next_deadline).
    ///
    /// ```
    /// # use std::time::{Duration, Instant};
    /// let (start, hour) = (Instant::now(), Duration::from_secs(3600));
    /// let mut timers = shardwheel::TimerQueue::new();
    /// timers.insert("later", start + 2 * hour);
    /// let key = timers.insert("sooner", start + hour);
    ///
    /// assert_eq!(timers.peek_earliest(), Some((key, &"sooner", start + hour)));
    /// assert_eq!(timers.pop_earliest(), Some("sooner"));
    /// ```
    pub fn peek_earliest(&mut self) -> Option<(Key, &T, Instant)> {
        let index = self.timers.earliest()?;
        let (key, value) = self.timers.slab.key_value(index);
        Some((key, value, self.timers.deadline(index)))
    }

    /// Takes out the value that [`peek_earliest`](Self::peek_earliest) shows, due or not.
    pub fn pop_earliest(&mut self) -> Option<T> {
        self.timers.pop_earliest().map(|(_, value)| value)
    }

    /// Waits for the next value to fall due on the [current](crate::Scheduler::current) scheduler.
    ///
    /// It stays pending while the queue is empty. It is cancel-safe: a value leaves the queue only
    /// as it is returned, so this can be a branch of a `select!`. A loop that always finds a due
    /// value yields to other tasks now and then.
    ///
    /// ```
    /// use shardwheel::time::{self, Duration};
    ///
    /// # futures_executor::block_on(async {
    /// let mut timers = shardwheel::TimerQueue::new();
    /// timers.insert("ping", time::now() + Duration::from_millis(1));
    /// assert_eq!(timers.expired().await, "ping");
    /// # });
    /// ```
    ///
    /// # Panics
    /// If this is the first use of [`global`](crate::global), and its threads cannot start.
    pub async fn expired(&mut self) -> T {
        future::poll_fn(|context| self.poll_expired(context)).await
    }

    /// [`expired`](Self::expired) as a poll method. The task of the last call that was pending is
    /// woken when a value falls due, even one that is inserted or reset after that call.
    ///
    /// # Panics
    /// As `expired` does.
    pub fn poll_expired(&mut self, context: &mut Context<'_>) -> Poll<T> {
        self.timers.poll_expired(context).map(|(_, value)| value)
    }

    /// How many values it holds, due or not.
    #[inline]
    pub fn len(&self) -> usize {
        self.timers.slab.len()
    }

    /// Whether it holds no value.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many values it has room for. Their order takes a few more bytes each, as they come.
    pub fn capacity(&self) -> usize {
        self.timers.slab.capacity()
    }

    /// Makes room for at least `additional` more values.
    ///
    /// # Panics
    /// If that is more than a queue can hold, which is about four billion.
    pub fn reserve(&mut self, additional: usize) {
        self.timers.slab.reserve(additional);
    }

    /// Gives back what room it can. Keys stay valid, so values do not move, and the gaps between
    /// them may stay.
    pub fn shrink_to_fit(&mut self) {
        self.timers.shrink_to_fit();
    }

    /// Drops every value, and keeps the room. Every key becomes stale.
    pub fn clear(&mut self) {
        self.retain(|_, _| false);
    }

    /// Drops the values for which `keep` is false, visiting them in no particular order.
    pub fn retain(&mut self, mut keep: impl FnMut(Key, &mut T) -> bool) {
        for index in self.timers.slab.indices() {
            self.timers.remove_if(index, |key, value| !keep(key, value));
        }
    }

    /// The keys and values, in no particular order.
    pub fn iter(&self) -> Iter<'_, T> {
        Iter::new(&self.timers.slab)
    }

    /// The keys and values, in no particular order, to change the values.
    pub fn iter_mut(&mut self) -> IterMut<'_, T> {
        IterMut::new(&mut self.timers.slab)
    }
}

impl<T> Default for TimerQueue<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: fmt::Debug> fmt::Debug for TimerQueue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

/// The values are never pinned.
impl<T> Unpin for TimerQueue<T> {}

impl<T, D: Into<Instant>> Extend<(T, D)> for TimerQueue<T> {
    fn extend<I: IntoIterator<Item = (T, D)>>(&mut self, items: I) {
        for (value, deadline) in items {
            self.insert(value, deadline);
        }
    }
}

impl<T, D: Into<Instant>> FromIterator<(T, D)> for TimerQueue<T> {
    fn from_iter<I: IntoIterator<Item = (T, D)>>(items: I) -> Self {
        let mut queue = Self::new();
        queue.extend(items);
        queue
    }
}

impl<T> IntoIterator for TimerQueue<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(self) -> IntoIter<T> {
        IntoIter::new(self.timers.slab)
    }
}

impl<'a, T> IntoIterator for &'a TimerQueue<T> {
    type Item = (Key, &'a T);
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<'a, T> IntoIterator for &'a mut TimerQueue<T> {
    type Item = (Key, &'a mut T);
    type IntoIter = IterMut<'a, T>;

    fn into_iter(self) -> IterMut<'a, T> {
        self.iter_mut()
    }
}

#[cfg(feature = "stream")]
impl<T> futures_core::Stream for TimerQueue<T> {
    type Item = T;

    fn poll_next(self: std::pin::Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<T>> {
        self.get_mut().poll_expired(context).map(Some)
    }
}

#[cfg(feature = "stream")]
impl<T> futures_core::FusedStream for TimerQueue<T> {
    fn is_terminated(&self) -> bool {
        false
    }
}
