//! One shard that each thread keeps alive for itself, and so may use without pinning.
//!
//! A pin is one of only four atomic operations in a schedule and cancel. Threads mostly cancel what
//! they scheduled, so one lease saves nearly all of them. It costs a stopped engine's shard, under
//! 100 KiB, until the thread leases another or ends.

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;

/// So that a thread which visits many shards does not write their reference counts each time.
const MISSES_PER_RENEWAL: u8 = 16;

struct Lease(Cell<Option<Arc<dyn Send + Sync>>>);

impl Drop for Lease {
    fn drop(&mut self) {
        ADDRESS.set(ptr::null());
    }
}

thread_local! {
    /// Of what `LEASE` holds. Apart from it, because a thread-local with a destructor is slower.
    static ADDRESS: Cell<*const ()> = const { Cell::new(ptr::null()) };
    static LEASE: Lease = const { Lease(Cell::new(None)) };
    static MISSES: Cell<u8> = const { Cell::new(0) };
}

/// If so, the value stays alive until this thread calls [`offer`] or [`end`].
#[inline]
pub(crate) fn covers(address: *const ()) -> bool {
    ADDRESS.get() == address
}

/// Notes a miss, and now and then takes a lease on what was missed.
pub(crate) fn offer<T: Send + Sync + 'static>(value: impl FnOnce() -> Arc<T>) {
    MISSES.set((MISSES.get() + 1) % MISSES_PER_RENEWAL);
    if MISSES.get() == 0 {
        replace(Some(value()));
    }
}

pub(crate) fn end() {
    replace(None);
}

fn replace(value: Option<Arc<dyn Send + Sync>>) {
    // A thread that is ending goes without.
    let _ = LEASE.try_with(|lease| {
        ADDRESS.set(value.as_ref().map_or(ptr::null(), |value| Arc::as_ptr(value).cast()));
        lease.0.set(value);
    });
}
