//! The registry of the threads that run tasks, from their start until they have been joined.

use crate::sync::lock;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

#[derive(Default)]
pub(super) struct Threads {
    handles: Mutex<JoinHandles>,
    changed: Condvar,
    /// The length of `running`, for those who must not take the lock.
    count: AtomicUsize,
}

#[derive(Default)]
pub(super) struct JoinHandles {
    pub(super) running: Vec<JoinHandle<()>>,
    /// Each thread that leaves joins the one before it, so joining the last joins them all.
    last_to_leave: Option<JoinHandle<()>>,
    pub(super) terminated: bool,
}

impl Threads {
    pub(super) fn count(&self) -> usize {
        self.count.load(Relaxed)
    }

    /// Registers the thread that `spawn` starts, which must end with [`leave`](Self::leave).
    pub(super) fn add(&self, spawn: impl FnOnce() -> io::Result<JoinHandle<()>>) -> io::Result<()> {
        // Locked meanwhile, so that the thread cannot leave before it has been added.
        let mut handles = lock(&self.handles);
        self.count.store(handles.running.len() + 1, Relaxed);
        let spawned = spawn().map(|thread| handles.running.push(thread));
        self.count.store(handles.running.len(), Relaxed);
        spawned
    }

    pub(super) fn leave(&self) {
        let (mut handles, id) = (lock(&self.handles), thread::current().id());
        let index = handles.running.iter().position(|handle| handle.thread().id() == id);
        let own = handles.running.swap_remove(index.expect("a thread leaves once"));
        self.count.store(handles.running.len(), Relaxed);
        let previous = handles.last_to_leave.replace(own);
        drop(handles);
        self.changed.notify_all();
        previous.into_iter().for_each(join);
    }

    /// Waits for every thread to leave, joins them and `other`, and marks the engine as terminated.
    pub(super) fn join_all(&self, other: Option<JoinHandle<()>>) {
        // A task that is dropping the engine may be waiting to hear that the threads are stopping.
        drop(lock(&self.handles));
        self.changed.notify_all();
        self.wait_until(Duration::MAX, |handles| handles.running.is_empty());
        let last = lock(&self.handles).last_to_leave.take();
        last.into_iter().chain(other).for_each(join);
        lock(&self.handles).terminated = true;
        self.changed.notify_all();
    }

    /// False if the time ran out first.
    pub(super) fn wait_until(
        &self,
        timeout: Duration,
        done: impl Fn(&JoinHandles) -> bool,
    ) -> bool {
        let waited =
            self.changed.wait_timeout_while(lock(&self.handles), timeout, |handles| !done(handles));
        done(&waited.unwrap_or_else(PoisonError::into_inner).0)
    }
}

/// User code cannot unwind an engine thread. If the engine itself did, that is on stderr already.
pub(super) fn join(thread: JoinHandle<()>) {
    let _ = thread.join();
}
