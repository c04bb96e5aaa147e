//! What the concurrent code needs from std, the allocator, the collector and the kernel.
//!
//! The loom models compile that code against a module of their own with the same names.

pub(crate) mod alloc;
pub(crate) mod epoch;
#[allow(unsafe_code, reason = "a lock-free list")]
mod registry;

pub(crate) use crate::os::Futex;
pub(crate) use registry::{Registration, Registry};
pub(crate) use std::sync::atomic::{AtomicBool, AtomicI64, AtomicPtr, AtomicU32, AtomicU64, fence};
pub(crate) use std::sync::{Arc, Mutex, MutexGuard, Weak};
pub(crate) use std::thread_local;

/// True under the model checker, where limits shrink so that rare paths are reached.
pub(crate) const MODEL: bool = false;

/// Locks a mutex whose data no panic leaves half changed, so that poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// An `UnsafeCell` whose accesses have a visible extent, which loom checks for races.
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    #[inline]
    pub(crate) fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    #[inline]
    pub(crate) fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    #[inline]
    pub(crate) fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}
