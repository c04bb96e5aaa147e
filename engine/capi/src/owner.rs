//! What a pointer to an engine or a driver stands for.
//!
//! Freeing either runs callbacks, which may use the pointer again. A callback may also free the driver in
//! whose turn it is. So each call holds a count of the owner, and the last to end does the freeing.

use crate::error::shardwheel_error::ShutDown;
use crate::error::{Result, guard, non_null};
use crate::scheduler::shardwheel_scheduler;
use shardwheel::Scheduler;
use std::ops::Deref;
use std::ptr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) struct Owner<T> {
    scheduler: Scheduler,
    /// `None` once it is being freed.
    value: Mutex<Option<Arc<T>>>,
}

/// The type that C knows an [`Owner`] by.
pub(crate) trait Opaque: Sized {
    type Value: Deref<Target = Scheduler>;
    /// The name of the argument.
    const NAME: &str;

    /// Stores a new pointer in `out`, or null if `build` fails.
    ///
    /// # Safety
    /// `out` is null or writable.
    unsafe fn create(
        out: *mut *mut Self,
        build: impl FnOnce() -> Result<Self::Value>,
    ) -> Result<()> {
        let out = non_null(out, "out")?;
        // SAFETY: the caller's contract.
        let store = |pointer| unsafe { out.write(pointer) };
        store(ptr::null_mut());
        crate::clock::prepare();
        let value = Arc::new(build()?);
        let owner = Owner { scheduler: Scheduler::clone(&value), value: Mutex::new(Some(value)) };
        store(Arc::into_raw(Arc::new(owner)).cast_mut().cast());
        Ok(())
    }

    /// # Safety
    /// `pointer` is null, or came from [`create`](Self::create) and [`free`](Self::free) has not returned.
    unsafe fn scheduler(pointer: *const Self) -> *const shardwheel_scheduler {
        let owner = non_null(pointer.cast::<Owner<Self::Value>>(), Self::NAME);
        owner.map_or(ptr::null(), |owner| {
            // SAFETY: the caller's contract.
            shardwheel_scheduler::of(unsafe { &owner.as_ref().scheduler })
        })
    }

    /// # Safety
    /// As for [`scheduler`](Self::scheduler).
    unsafe fn with<R>(pointer: *const Self, call: impl FnOnce(&Self::Value) -> R) -> Result<R> {
        guard(|| {
            let pointer = non_null(pointer.cast::<Owner<Self::Value>>(), Self::NAME)?.as_ptr();
            // SAFETY: the caller's contract.
            let owner = unsafe {
                Arc::increment_strong_count(pointer);
                Arc::from_raw(pointer)
            };
            let value = owner.value().clone();
            let is_freed = || ShutDown.because(format_args!("the {} is being freed", Self::NAME));
            Ok(call(&*value.ok_or_else(is_freed)?))
        })
    }

    /// # Safety
    /// As for [`scheduler`](Self::scheduler).
    unsafe fn free(pointer: *mut Self) {
        let pointer = pointer.cast::<Owner<Self::Value>>();
        _ = guard(|| {
            // SAFETY: the caller's contract.
            let value = unsafe { pointer.as_ref() }.and_then(|owner| owner.value().take());
            if let Some(value) = value {
                drop(value);
                // SAFETY: only one call finds the value, and it gives up the count from `create`.
                drop(unsafe { Arc::from_raw(pointer) });
            }
            Ok(())
        });
    }
}

impl<T> Owner<T> {
    fn value(&self) -> MutexGuard<'_, Option<Arc<T>>> {
        self.value.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
