//! Counting the calls that use something, so that it can be freed once they have ended.

use crate::sync::{AtomicU64, wait_until};
use std::process;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub(crate) struct Gate {
    /// [`CLOSED`], and the number of calls. In one word, so that no call passes unseen by the closing.
    state: AtomicU64,
    process: u32,
}

const CLOSED: u64 = 1 << (u64::BITS - 1);

impl Gate {
    pub(crate) fn new() -> Self {
        Self { state: AtomicU64::new(0), process: process::id() }
    }

    /// Makes the call, unless the gate is closed.
    pub(crate) fn pass<R>(&self, call: impl FnOnce() -> R) -> Option<R> {
        // Relaxed: either this comes before the closing, which then waits, or the call is not made.
        let is_open = self.state.fetch_add(1, Relaxed) & CLOSED == 0;
        let _leave_even_after_a_panic = Leave(self);
        is_open.then(call)
    }

    /// Lets no further call pass, and waits for those in progress. False if it was closed already.
    pub(crate) fn close(&self) -> bool {
        let was_open = self.state.fetch_or(CLOSED, Relaxed) & CLOSED == 0;
        // In a child of `fork`, the calls of the parent's other threads never end.
        wait_until(|| self.state.load(Acquire) == CLOSED || process::id() != self.process);
        was_open
    }
}

struct Leave<'a>(&'a Gate);

impl Drop for Leave<'_> {
    fn drop(&mut self) {
        // Release: the call's accesses come before whatever follows `close`.
        self.0.state.fetch_sub(1, Release);
    }
}
