//! A word that one thread can sleep on, made of an event and a high-resolution timer.
//!
//! The timeout of any wait on Windows, std's parking included, ends on the system's tick, which is
//! 15.6 ms by default. Such a timer does not, and it leaves the tick of the machine alone.
//!
//! The event stays set until a wait takes it, so a wake-up that comes just before the wait is not lost.
//! The first wait makes the event, since most of an engine's places for threads are never used. A
//! waker that finds none has nothing to do: both sides pass a `SeqCst` fence between their write and
//! their read, so the sleeper then sees the changed word.

use super::{AtomicU32, Handles, OnceLock, fence};
use std::ops::Deref;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::thread;
use std::time::Duration;

/// How long a wait lasts at most while the system has no handle to give.
const RETRY: Duration = Duration::from_millis(1);

pub(crate) struct Futex {
    word: AtomicU32,
    handles: OnceLock<Handles>,
}

impl Futex {
    pub(crate) fn new(value: u32) -> Self {
        Self { word: AtomicU32::new(value), handles: OnceLock::new() }
    }

    /// Sleeps unless the word differs from `expected`. May return early.
    pub(crate) fn wait(&self, expected: u32, timeout: Option<Duration>) {
        let Some(handles) = self.handles() else {
            return thread::sleep(timeout.unwrap_or(RETRY).min(RETRY));
        };
        fence(SeqCst);
        if self.word.load(Relaxed) == expected {
            handles.wait(timeout);
        }
    }

    /// Ends a wait. Change the word first.
    pub(crate) fn wake(&self) {
        fence(SeqCst);
        if let Some(handles) = self.handles.get() {
            handles.set_event();
        }
    }

    fn handles(&self) -> Option<&Handles> {
        self.handles.get().or_else(|| Handles::new().map(|new| self.handles.get_or_init(|| new)))
    }
}

impl Deref for Futex {
    type Target = AtomicU32;

    #[inline]
    fn deref(&self) -> &AtomicU32 {
        &self.word
    }
}
