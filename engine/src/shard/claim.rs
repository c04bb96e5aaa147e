//! Exclusive access that is tried for, not waited for.

use crate::sync::{AtomicBool, Backoff, UnsafeCell};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub(super) struct Claim<T> {
    taken: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: `taken` gives the value to one thread at a time.
unsafe impl<T: Send> Sync for Claim<T> {}

impl<T> Claim<T> {
    pub(super) fn new(value: T) -> Self {
        Self { taken: AtomicBool::new(false), value: UnsafeCell::new(value) }
    }

    /// Runs `work`, which must not run user code, unless another thread has the claim.
    #[inline]
    pub(super) fn try_with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        // Acquire: what the last holder did to the value.
        self.taken.compare_exchange(false, true, Acquire, Relaxed).ok()?;
        // SAFETY: we hold the claim.
        let result = self.value.with_mut(|value| work(unsafe { &mut *value }));
        // Release: pairs with the next holder's CAS.
        self.taken.store(false, Release);
        Some(result)
    }

    /// Waits for the claim. Never used by the calls that promise not to wait.
    pub(super) fn with<R>(&self, mut work: impl FnMut(&mut T) -> R) -> R {
        let backoff = Backoff::new();
        loop {
            match self.try_with(&mut work) {
                Some(result) => return result,
                None => backoff.snooze(),
            }
        }
    }
}
