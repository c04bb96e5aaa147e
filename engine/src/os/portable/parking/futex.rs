//! A word that one thread can sleep on, made of std's parking.
//!
//! The sleeper leaves its handle in a cell, and then reads the word. A waker changes the word, and
//! then empties the cell. Both swap the cell with acquire and release ordering, so one of them is
//! first. If the sleeper is, some waker gets the handle and unparks it. If the waker is, the sleeper
//! sees the changed word and does not park.
//!
//! Nobody waits for anybody. But a waker that is preempted while it holds the handle delays that
//! wake-up, as it would inside std's `unpark`.

use super::thread::{self, Thread};
use super::{AtomicCell, AtomicU32, thread_local};
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// In an `Arc`, because the cell is atomic only for one word, and std does not promise that size.
pub(super) type Sleeper = AtomicCell<Option<Arc<Thread>>>;

thread_local! {
    static CURRENT: Arc<Thread> = Arc::new(thread::current());
}

pub(crate) struct Futex {
    word: AtomicU32,
    sleeper: Sleeper,
}

impl Futex {
    pub(crate) fn new(value: u32) -> Self {
        Self { word: AtomicU32::new(value), sleeper: Sleeper::new(None) }
    }

    /// Sleeps unless the word differs from `expected`. May return early.
    pub(crate) fn wait(&self, expected: u32, timeout: Option<Duration>) {
        let current = CURRENT.try_with(Arc::clone).unwrap_or_else(|_| Arc::new(thread::current()));
        self.sleeper.swap(Some(current));
        if self.word.load(Relaxed) == expected {
            timeout.map_or_else(thread::park, thread::park_timeout);
        }
        self.sleeper.take();
    }

    /// Ends a wait. Change the word first.
    pub(crate) fn wake(&self) {
        if let Some(sleeper) = self.sleeper.take() {
            sleeper.unpark();
        }
    }
}

impl Deref for Futex {
    type Target = AtomicU32;

    fn deref(&self) -> &AtomicU32 {
        &self.word
    }
}
