//! What belongs to a tokio runtime, which has no place of its own to keep it.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};
use tokio::runtime::Id;

pub(super) struct PerRuntime<T> {
    /// Each with its runtime and its own number, oldest first.
    values: RwLock<Vec<(Id, u64, T)>>,
    /// How many there are. Relaxed: a thread that must see one has heard of it through its runtime.
    count: AtomicUsize,
}

/// Keeps a value in its place.
pub(super) struct Listing<T: 'static>(&'static PerRuntime<T>, u64);

impl<T: Clone> PerRuntime<T> {
    pub(super) const fn new() -> Self {
        Self { values: RwLock::new(Vec::new()), count: AtomicUsize::new(0) }
    }

    /// False if there is no value, which spares most programs the search.
    #[inline]
    pub(super) fn is_in_use(&self) -> bool {
        self.count.load(Relaxed) > 0
    }

    /// The newest value of `runtime`.
    pub(super) fn get(&self, runtime: Id) -> Option<T> {
        let values = self.values.read().unwrap_or_else(PoisonError::into_inner);
        values.iter().rfind(|(id, ..)| *id == runtime).map(|(.., value)| value.clone())
    }

    pub(super) fn add(&'static self, runtime: Id, value: T) -> Listing<T> {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        let number = NUMBERS.fetch_add(1, Relaxed);
        self.values.write().unwrap_or_else(PoisonError::into_inner).push((runtime, number, value));
        self.count.fetch_add(1, Relaxed);
        Listing(self, number)
    }
}

impl<T> Drop for Listing<T> {
    fn drop(&mut self) {
        let mut values = self.0.values.write().unwrap_or_else(PoisonError::into_inner);
        values.retain(|(_, number, _)| *number != self.1);
        self.0.count.fetch_sub(1, Relaxed);
    }
}
