//! Telling a child of `fork` from its parent, without a system call.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Relaxed: it only changes in a new child, which has one thread.
static FORKS: AtomicUsize = AtomicUsize::new(0);

/// Grows in each child of `fork` once [`count_forks`] has been called, and never in the parent.
#[inline]
pub(crate) fn forks() -> usize {
    FORKS.load(Relaxed)
}

#[cfg(any(not(unix), miri))]
pub(crate) fn count_forks() {}

#[cfg(all(unix, not(miri)))]
pub(crate) fn count_forks() {
    use std::sync::atomic::AtomicBool;

    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
    }

    // Not a `Once`, which a child could inherit half done. A second handler does no harm.
    static IS_COUNTING: AtomicBool = AtomicBool::new(false);
    if !IS_COUNTING.load(Relaxed) {
        // SAFETY: the handler is async-signal-safe.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        IS_COUNTING.store(true, Relaxed);
    }
}
