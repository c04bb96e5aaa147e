//! What a pointer to an engine or a driver stands for.
//!
//! Freeing either runs callbacks, which may use the pointer again, and other callbacks may be using it
//! already. So each call passes a gate. The freeing closes the gate first, and the memory goes only when
//! no callback is left.

use crate::calls::{Subject, is_within, within};
use crate::error::shardwheel_error::ShutDown;
use crate::error::{Result, guard, non_null};
use crate::gate::Gate;
use crate::scheduler::shardwheel_scheduler;
use shardwheel::Scheduler;
use std::cell::UnsafeCell;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

struct Owner<T> {
    scheduler: Scheduler,
    gate: Gate,
    /// Shared by the calls that have passed the gate, and taken by whoever has closed it.
    value: UnsafeCell<ManuallyDrop<T>>,
    /// A callback has freed it from inside a call, which is to do so when it ends. Relaxed: the same
    /// thread reads the flag.
    frees_after_call: AtomicBool,
}

// SAFETY: the gate orders the calls that share the value before the one that takes it.
unsafe impl<T: Send + Sync> Sync for Owner<T> {}

/// The allocation of an [`Owner`], which C's pointers lead into.
pub(crate) type Memory = Arc<dyn Send + Sync>;

/// The type that C knows an [`Owner`] by.
pub(crate) trait Opaque: Sized {
    type Value: Deref<Target = Scheduler> + Send + Sync + 'static;
    /// The name of the argument.
    const NAME: &str;

    /// Drops `value`, and `memory` once the last callback has ended.
    fn dispose(value: Self::Value, memory: Memory) {
        drop((value, memory));
    }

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
        let value = build()?;
        let owner = Owner {
            scheduler: Scheduler::clone(&value),
            gate: Gate::new(),
            value: UnsafeCell::new(ManuallyDrop::new(value)),
            frees_after_call: AtomicBool::new(false),
        };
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
            // SAFETY: the caller's contract.
            let owner =
                unsafe { non_null(pointer, Self::NAME)?.cast::<Owner<Self::Value>>().as_ref() };
            let passed = owner.gate.pass(|| {
                // SAFETY: the value is taken only when the gate is closed and no call is left.
                let value = unsafe { &*owner.value.get() };
                let result = within(Subject::Gate(&owner.gate), || call(value));
                // Inside the gate, because another thread may free the owner as soon as we have left.
                (result, owner.frees_after_call.swap(false, Relaxed))
            });
            let is_freed = || ShutDown.because(format_args!("the {} is being freed", Self::NAME));
            let (result, frees) = passed.ok_or_else(is_freed)?;
            if frees {
                // SAFETY: the callback's call has left the owner to us.
                unsafe { Self::free(pointer.cast_mut()) };
            }
            Ok(result)
        })
    }

    /// # Safety
    /// As for [`scheduler`](Self::scheduler).
    unsafe fn free(pointer: *mut Self) {
        let pointer = pointer.cast::<Owner<Self::Value>>();
        // SAFETY: the caller's contract.
        let Some(owner) = (unsafe { pointer.as_ref() }) else { return };
        _ = guard(|| {
            if is_within(Subject::Gate(&owner.gate)) {
                owner.frees_after_call.store(true, Relaxed);
            } else if owner.gate.close() {
                // SAFETY: only one call closes the gate, and no other uses the value any more.
                let value = unsafe { ManuallyDrop::take(&mut *owner.value.get()) };
                // SAFETY: this is the one reference that `create` has given out.
                Self::dispose(value, unsafe { Arc::from_raw(pointer) });
            }
            Ok(())
        });
    }
}
