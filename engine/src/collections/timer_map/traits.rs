//! The usual traits of a map.

use super::{IntoIter, Iter, IterMut, TimerMap};
use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::time::Instant;
#[cfg(feature = "stream")]
use std::{
    pin::Pin,
    task::{Context, Poll},
};

impl<K, V, S: Default> Default for TimerMap<K, V, S> {
    fn default() -> Self {
        Self::with_hasher(S::default())
    }
}

impl<K: fmt::Debug, V: fmt::Debug, S> fmt::Debug for TimerMap<K, V, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

/// The pairs are never pinned.
impl<K, V, S> Unpin for TimerMap<K, V, S> {}

impl<K: Hash + Eq, V, S: BuildHasher, D: Into<Instant>> Extend<(K, V, D)> for TimerMap<K, V, S> {
    fn extend<I: IntoIterator<Item = (K, V, D)>>(&mut self, items: I) {
        for (key, value, deadline) in items {
            self.insert(key, value, deadline);
        }
    }
}

impl<K: Hash + Eq, V, S: BuildHasher + Default, D: Into<Instant>> FromIterator<(K, V, D)>
    for TimerMap<K, V, S>
{
    fn from_iter<I: IntoIterator<Item = (K, V, D)>>(items: I) -> Self {
        let mut map = Self::default();
        map.extend(items);
        map
    }
}

impl<K, V, S> IntoIterator for TimerMap<K, V, S> {
    type Item = (K, V);
    type IntoIter = IntoIter<K, V>;

    fn into_iter(self) -> IntoIter<K, V> {
        IntoIter::new(self.timers.slab)
    }
}

impl<'a, K, V, S> IntoIterator for &'a TimerMap<K, V, S> {
    type Item = (&'a K, &'a V);
    type IntoIter = Iter<'a, K, V>;

    fn into_iter(self) -> Iter<'a, K, V> {
        self.iter()
    }
}

impl<'a, K, V, S> IntoIterator for &'a mut TimerMap<K, V, S> {
    type Item = (&'a K, &'a mut V);
    type IntoIter = IterMut<'a, K, V>;

    fn into_iter(self) -> IterMut<'a, K, V> {
        self.iter_mut()
    }
}

#[cfg(feature = "stream")]
impl<K, V, S> futures_core::Stream for TimerMap<K, V, S> {
    type Item = (K, V);

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<(K, V)>> {
        self.get_mut().poll_expired(context).map(Some)
    }
}

#[cfg(feature = "stream")]
impl<K, V, S> futures_core::FusedStream for TimerMap<K, V, S> {
    fn is_terminated(&self) -> bool {
        false
    }
}
