//! The engine's `sync` module, on loom.

pub(crate) mod alloc;
mod cells;
pub(crate) mod epoch;
pub(crate) mod thread;

pub(crate) use cells::{AtomicBool, AtomicI64, AtomicPtr, AtomicU32, AtomicU64, UnsafeCell};
pub(crate) use loom::sync::atomic::fence;

pub(crate) const MODEL: bool = true;

/// No thread ever gets a lease, so every call takes the path that has a race in it.
pub(crate) mod lease {
    pub(crate) fn covers(_address: *const ()) -> bool {
        false
    }

    pub(crate) fn offer<T>(_value: impl FnOnce() -> T) {}

    pub(crate) fn end() {}
}

pub(crate) struct Backoff;

impl Backoff {
    pub(crate) fn new() -> Self {
        Self
    }

    /// After a lost CAS, which the next try can win unaided.
    pub(crate) fn spin(&self) {}

    /// While waiting for another thread.
    pub(crate) fn snooze(&self) {
        loom::thread::yield_now();
    }
}
