//! Looking at another thread from outside.

use super::cpu_time::ThreadClock;
use super::platform::Thread;
use std::time::Duration;

/// Lets one thread see what another thread of this process is doing, for as long as that one lives.
#[derive(Clone, Copy)]
pub(crate) struct ThreadProbe {
    thread: Thread,
    clock: Option<ThreadClock>,
}

impl ThreadProbe {
    pub(crate) fn current() -> Self {
        Self { thread: Thread::current(), clock: ThreadClock::current() }
    }

    /// The cores that the thread may run on. Empty if unknown.
    pub(crate) fn cores(&self) -> Vec<usize> {
        self.thread.cores()
    }

    /// Whether the thread is on a core or waiting for one, as opposed to blocked.
    ///
    /// Only Linux says, and only with a free descriptor and the `/proc` of our own PID namespace.
    pub(crate) fn is_runnable(&self) -> Option<bool> {
        self.thread.is_runnable()
    }

    /// The CPU time that the thread has used. macOS does not say, and Windows counts in steps of its
    /// tick, which is 15.6 ms by default.
    pub(crate) fn cpu_time(&self) -> Option<Duration> {
        self.clock?.read()
    }
}
