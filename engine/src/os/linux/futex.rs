//! A word that one thread can sleep on.

use rustix::thread::futex::{self, Flags, Timespec};
use std::ops::Deref;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

/// Some 32-bit systems take no longer timeout, or need another call for it.
const LONGEST_WAIT: Duration = Duration::from_secs(i32::MAX as u64);

pub(crate) struct Futex(AtomicU32);

impl Futex {
    pub(crate) fn new(value: u32) -> Self {
        Self(AtomicU32::new(value))
    }

    /// Sleeps unless the word differs from `expected`. May return early.
    pub(crate) fn wait(&self, expected: u32, timeout: Option<Duration>) {
        let timeout = timeout.and_then(|it| Timespec::try_from(it.min(LONGEST_WAIT)).ok());
        // Each error is a return that the caller allows for: a timeout, a signal or a changed word.
        _ = futex::wait(&self.0, Flags::PRIVATE, expected, timeout.as_ref());
    }

    /// Ends a wait. Change the word first.
    pub(crate) fn wake(&self) {
        _ = futex::wake(&self.0, Flags::PRIVATE, 1);
    }
}

impl Deref for Futex {
    type Target = AtomicU32;

    #[inline]
    fn deref(&self) -> &AtomicU32 {
        &self.0
    }
}
