//! The engine's `sync` module, on loom.

pub(crate) mod alloc;
pub(crate) mod arc;
mod cells;
pub(crate) mod epoch;
mod futex;
pub(crate) mod local;
pub(crate) mod stall;

pub(crate) use crate::registry::{Registration, Registry};
pub(crate) use arc::{Arc, Weak};
pub(crate) use cells::{AtomicBool, AtomicI64, AtomicPtr, AtomicU32, AtomicU64, UnsafeCell};
pub(crate) use futex::Futex;
pub(crate) use local::model_thread_local as thread_local;
pub(crate) use loom::sync::atomic::fence;
pub(crate) use loom::sync::{Mutex, MutexGuard};

pub(crate) const MODEL: bool = true;

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap()
}

pub(crate) fn wait_until(is_done: impl Fn() -> bool) {
    while !is_done() {
        loom::thread::yield_now();
    }
}
