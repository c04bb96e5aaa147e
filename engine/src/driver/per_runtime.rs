//! What belongs to a tokio runtime, which has no place of its own to keep it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};
use tokio::runtime::Id;

pub(super) struct PerRuntime<T> {
    /// Each with its runtime and the version at which it was added, oldest first.
    values: RwLock<Vec<(Id, Version, T)>>,
    /// Relaxed: a thread that must see a change has heard of it through its runtime.
    version: AtomicU64,
}

/// Differs after every change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Version(u64);

/// Keeps a value in its place.
pub(super) struct Registration<T: 'static>(&'static PerRuntime<T>, Version);

impl<T: Clone> PerRuntime<T> {
    pub(super) const fn new() -> Self {
        Self { values: RwLock::new(Vec::new()), version: AtomicU64::new(0) }
    }

    /// `None` if nothing was ever added, which spares most programs the search.
    #[inline]
    pub(super) fn version(&self) -> Option<Version> {
        Some(self.version.load(Relaxed)).filter(|&version| version > 0).map(Version)
    }

    /// The newest value of `runtime`.
    pub(super) fn get(&self, runtime: Id) -> Option<T> {
        let values = self.values.read().unwrap_or_else(PoisonError::into_inner);
        values.iter().rfind(|(id, ..)| *id == runtime).map(|(.., value)| value.clone())
    }

    pub(super) fn add(&'static self, runtime: Id, value: T) -> Registration<T> {
        let mut values = self.values.write().unwrap_or_else(PoisonError::into_inner);
        let version = Version(self.version.fetch_add(1, Relaxed));
        values.push((runtime, version, value));
        Registration(self, version)
    }
}

impl<T> Drop for Registration<T> {
    fn drop(&mut self) {
        let mut values = self.0.values.write().unwrap_or_else(PoisonError::into_inner);
        values.retain(|(_, version, _)| *version != self.1);
        self.0.version.fetch_add(1, Relaxed);
    }
}
