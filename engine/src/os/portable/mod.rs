//! Plain std behaviour: no pinning, no tuning, and no view of other threads.

use std::io;
use std::ops::Deref;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};
use std::thread;
use std::time::Duration;

pub(crate) fn own_cores() -> Vec<usize> {
    Vec::new()
}

pub(crate) fn process_cores() -> Vec<usize> {
    Vec::new()
}

pub(crate) fn set_own_cores(_cores: &[usize]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn current_core() -> usize {
    0
}

pub(crate) fn filters_system_calls() -> bool {
    false
}

pub(super) fn tune_slack() {}

pub(super) fn tune_slack_and_slice() {}

#[derive(Clone, Copy)]
pub(super) struct Thread;

impl Thread {
    pub(crate) fn current() -> Self {
        Self
    }

    pub(crate) fn cores(&self) -> Vec<usize> {
        Vec::new()
    }

    pub(crate) fn is_runnable(&self) -> Option<bool> {
        None
    }
}

/// A word that one thread can sleep on.
pub(crate) struct Futex {
    word: AtomicU32,
    /// Only the sleeper writes it, so callers never exclude each other. The lock orders the word.
    sleeper: RwLock<Option<thread::Thread>>,
}

impl Futex {
    pub(crate) fn new(value: u32) -> Self {
        Self { word: AtomicU32::new(value), sleeper: RwLock::new(None) }
    }

    pub(crate) fn wait(&self, expected: u32, timeout: Option<Duration>) {
        let current = thread::current();
        let known = self.sleeper.read().unwrap_or_else(PoisonError::into_inner).clone();
        if known.is_none_or(|known| known.id() != current.id()) {
            *self.sleeper.write().unwrap_or_else(PoisonError::into_inner) = Some(current);
        }
        if self.word.load(Relaxed) == expected {
            timeout.map_or_else(thread::park, thread::park_timeout);
        }
    }

    pub(crate) fn wake(&self) {
        self.sleeper
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .for_each(thread::Thread::unpark);
    }
}

impl Deref for Futex {
    type Target = AtomicU32;

    fn deref(&self) -> &AtomicU32 {
        &self.word
    }
}
