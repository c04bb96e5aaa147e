//! What the lock-free floors need from std, the allocator and the collector.
//!
//! The loom models compile those floors against a module of their own with the same names.

pub(crate) mod alloc;
pub(crate) mod epoch;
pub(crate) mod lease;

pub(crate) use crossbeam_utils::Backoff;
pub(crate) use std::sync::atomic::{AtomicBool, AtomicI64, AtomicPtr, AtomicU32, AtomicU64, fence};
pub(crate) use std::thread;

/// True under the model checker, where limits shrink so that rare paths are reached.
pub(crate) const MODEL: bool = false;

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
