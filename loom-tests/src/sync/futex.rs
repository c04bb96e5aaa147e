//! A futex with no timeout, so that loom reports a lost wake-up as a deadlock.

use super::{AtomicU32, stall};
use loom::sync::atomic::{self, Ordering::Relaxed};
use loom::sync::{Condvar, Mutex};
use std::ops::Deref;
use std::time::Duration;

pub(crate) struct Futex {
    word: AtomicU32,
    kernel: Mutex<()>,
    woken: Condvar,
}

impl Futex {
    pub(crate) fn new(value: u32) -> Self {
        Self { word: AtomicU32::new(value), kernel: Mutex::new(()), woken: Condvar::new() }
    }

    pub(crate) fn wait(&self, expected: u32, _timeout: Option<Duration>) {
        let kernel = self.kernel.lock().unwrap();
        if self.word.load(Relaxed) == expected {
            drop(self.woken.wait(kernel));
        }
    }

    pub(crate) fn wake(&self) {
        stall::step();
        let _kernel = self.kernel.lock().unwrap();
        self.woken.notify_one();
    }
}

impl Deref for Futex {
    type Target = atomic::AtomicU32;

    fn deref(&self) -> &atomic::AtomicU32 {
        &self.word
    }
}
