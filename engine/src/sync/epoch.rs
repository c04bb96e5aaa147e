//! Deferred destruction of shards.
//!
//! The collector is private: on the default one, a pin inside `cancel` could run the deferred
//! destructors of any other crate.

use crossbeam_epoch::{Collector, Guard, LocalHandle};
use std::sync::LazyLock;

static COLLECTOR: LazyLock<Collector> = LazyLock::new(Collector::new);

thread_local! {
    static HANDLE: LocalHandle = COLLECTOR.register();
}

/// Builds the collector now, so that no later `pin` waits for another thread to build it.
pub(crate) fn prepare() {
    LazyLock::force(&COLLECTOR);
}

/// Keeps everything that is retired from now on alive until the guard is dropped.
#[inline]
pub(crate) fn pin() -> Guard {
    // The handle is gone when a thread-local's destructor cancels a timer.
    HANDLE.try_with(LocalHandle::pin).unwrap_or_else(|_| COLLECTOR.register().pin())
}

/// Drops `garbage` once no thread holds a guard from before this call.
pub(crate) fn retire<T: Send + 'static>(garbage: T) {
    pin().defer(move || drop(garbage));
    // Each flush moves the epoch by one and garbage waits for two, so this frees `garbage` right away
    // unless some thread is pinned. Otherwise a later pin does.
    for _ in 0..3 {
        pin().flush();
    }
}
