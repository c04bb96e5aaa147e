//! Asking a running task to stop, and hearing of it from inside.

use super::Shared;
use super::task::{TASK, TASK_ENGINE};
use crate::clock::Moment;
use crate::entry::Entry;
use crate::sync::lock;
use std::ptr;
use std::sync::Mutex;
use std::thread::{self, Thread};

/// A thread in [`park_task_until`], with the addresses of its engine and its task.
struct ParkedTask {
    engine: usize,
    task: usize,
    thread: Thread,
}

/// A waiter signs in before it looks at the flags, and an interrupter sets one before it looks here.
static WAITERS: Mutex<Vec<ParkedTask>> = Mutex::new(Vec::new());

fn wake(is_meant: impl Fn(&&ParkedTask) -> bool) {
    lock(&WAITERS).iter().filter(is_meant).for_each(|waiter| waiter.thread.unpark());
}

/// Flags the run of `task` that is in progress, if any.
pub(crate) fn interrupt(task: &Entry) {
    if task.interrupt() {
        wake(|waiter| waiter.task == task.address());
    }
}

/// Flags every run of this engine, present and future.
pub(super) fn interrupt_all(shared: &Shared) {
    shared.interrupted.set();
    wake(|waiter| waiter.engine == ptr::from_ref(shared).addr());
}

/// Whether the task that is running on this thread has been asked to stop.
///
/// [`Timer::interrupt`](crate::Timer::interrupt), [`shutdown_now`](crate::Engine::shutdown_now) and
/// dropping the engine all ask. Reading the flag does not clear it. Outside a task it is false.
///
/// ```
/// # fn copy_one_block() {}
/// let engine = shardwheel::Engine::new()?;
/// let backup = engine.submit(|| {
///     while !shardwheel::interrupted() {
///         copy_one_block();
///     }
/// })?;
/// backup.interrupt();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn interrupted() -> bool {
    TASK.is_set()
        && (TASK.with(Entry::is_interrupted)
            || TASK_ENGINE.with(|shared| shared.interrupted.is_set()))
}

/// Parks the running task until `deadline`, or until it is interrupted.
pub(crate) fn park_task_until(shared: &Shared, deadline: Moment) {
    let (engine, task) = (ptr::from_ref(shared).addr(), TASK.with(Entry::address));
    lock(&WAITERS).push(ParkedTask { engine, task, thread: thread::current() });
    while !interrupted() && shared.clock().moment() < deadline {
        thread::park_timeout(deadline.since(shared.clock().moment()));
    }
    lock(&WAITERS).retain(|waiter| waiter.task != task);
}
