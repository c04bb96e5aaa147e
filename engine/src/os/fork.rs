//! Telling a child of `fork` from its parent, without a system call.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Relaxed: it only changes in a new child, which has one thread.
static FORKS: AtomicUsize = AtomicUsize::new(0);

/// Grows in each child of `fork` once [`count_forks`] has been called, and never in the parent.
#[inline]
pub(crate) fn forks() -> usize {
    FORKS.load(Relaxed)
}

/// A value that each process sets once. A child of `fork` starts without its parent's, which may stand
/// for threads that the child lacks, or be half set for good.
pub(crate) struct PerProcess<T> {
    value: OnceLock<T>,
    child: OnceLock<Box<Self>>,
}

impl<T> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self { value: OnceLock::new(), child: OnceLock::new() }
    }

    /// The calling process's place for the value.
    #[inline]
    pub(crate) fn here(&self) -> &OnceLock<T> {
        let own = (0..forks()).fold(self, |it, _| it.child.get_or_init(|| Box::new(Self::new())));
        &own.value
    }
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
