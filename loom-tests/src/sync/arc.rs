//! An `Arc` that loom sees the ordering of, and that has a `Weak`, which loom's own lacks.
//!
//! Its memory is held back until the execution ends, so that a use after the drop is caught.

use loom::sync::atomic::AtomicUsize;
use loom::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::cell::RefCell;
use std::ops::Deref;
use std::sync;

thread_local! {
    /// The check that each has been dropped, which also owns a `Weak`.
    static ALL: RefCell<Vec<Box<dyn Fn() -> bool>>> = const { RefCell::new(Vec::new()) };
}

/// The value comes first, so that a pointer to it is a pointer to this.
#[repr(C)]
struct Counted<T> {
    value: T,
    drops: AtomicUsize,
}

pub(crate) struct Arc<T>(sync::Arc<Counted<T>>);

/// The atomic notices an upgrade that races with the drop of the `Weak` itself.
pub(crate) struct Weak<T>(sync::Weak<Counted<T>>, super::AtomicU32);

impl<T> Arc<T> {
    pub(crate) fn new(value: T) -> Self {
        Self::new_cyclic(|_| value)
    }

    pub(crate) fn new_cyclic(make: impl FnOnce(&Weak<T>) -> T) -> Self {
        let arc = sync::Arc::new_cyclic(|weak| Counted {
            value: make(&Weak::new(weak.clone())),
            drops: AtomicUsize::new(0),
        });
        let weak = sync::Arc::downgrade(&arc);
        let is_dropped: Box<dyn Fn() -> bool + '_> = Box::new(move || weak.strong_count() == 0);
        // SAFETY: a `Weak` that is never upgraded does not touch the value.
        let is_dropped = unsafe {
            std::mem::transmute::<Box<dyn Fn() -> bool + '_>, Box<dyn Fn() -> bool>>(is_dropped)
        };
        ALL.with_borrow_mut(|all| all.push(is_dropped));
        Self(arc)
    }

    pub(crate) fn downgrade(this: &Self) -> Weak<T> {
        Weak::new(sync::Arc::downgrade(&this.0))
    }

    pub(crate) fn as_ptr(this: &Self) -> *const T {
        sync::Arc::as_ptr(&this.0).cast()
    }

    pub(crate) fn into_raw(this: Self) -> *const T {
        Self::as_ptr(&std::mem::ManuallyDrop::new(this))
    }

    pub(crate) unsafe fn from_raw(value: *const T) -> Self {
        // SAFETY: the caller's contract.
        Self(unsafe { sync::Arc::from_raw(value.cast()) })
    }

    pub(crate) unsafe fn increment_strong_count(value: *const T) {
        // SAFETY: the caller's contract.
        unsafe { sync::Arc::increment_strong_count(value.cast::<Counted<T>>()) };
    }
}

impl<T> Clone for Arc<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for Arc<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.value
    }
}

impl<T> Drop for Arc<T> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        // No other thread runs between this and the real decrement, unless we are the last.
        self.0.drops.fetch_add(1, Release);
        if sync::Arc::strong_count(&self.0) == 1 {
            loom::sync::atomic::fence(Acquire);
        }
    }
}

impl<T> Weak<T> {
    fn new(weak: sync::Weak<Counted<T>>) -> Self {
        Self(weak, super::AtomicU32::new(0))
    }

    pub(crate) fn strong_count(&self) -> usize {
        self.0.strong_count()
    }

    pub(crate) fn upgrade(&self) -> Option<Arc<T>> {
        self.1.load(Relaxed);
        self.0.upgrade().map(Arc)
    }
}

impl<T> Clone for Weak<T> {
    fn clone(&self) -> Self {
        Self::new(self.0.clone())
    }
}

/// Ends an execution.
pub(crate) fn assert_all_freed() {
    assert!(ALL.take().iter().all(|is_dropped| is_dropped()), "a segment or a shard was leaked");
}
