//! Asking a running task to stop, and hearing of it from inside.

use super::core::{Core, TASK, TASK_ENGINE};
use super::simulation;
use super::worker::park_until;
use crate::clock::{Clock, Moment};
use crate::entry::Entry;
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::Duration;

/// A thread in [`wait_interrupted`], with the addresses of its engine and its task.
struct Sleeper {
    engine: usize,
    task: usize,
    thread: Thread,
}

/// A sleeper signs in before it looks at the flags, and an interrupter sets one before it looks here.
static SLEEPERS: Mutex<Vec<Sleeper>> = Mutex::new(Vec::new());

fn sleepers() -> MutexGuard<'static, Vec<Sleeper>> {
    SLEEPERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn wake(is_meant: impl Fn(&&Sleeper) -> bool) {
    sleepers().iter().filter(is_meant).for_each(|sleeper| sleeper.thread.unpark());
}

/// Flags the run of `task` that is in progress, if any.
pub(crate) fn interrupt(task: &Entry) {
    if task.interrupt() {
        wake(|sleeper| sleeper.task == task.address());
    }
}

/// Flags every run of this engine, present and future.
pub(super) fn interrupt_all(core: &Core) {
    core.interrupted.set();
    wake(|sleeper| sleeper.engine == ptr::from_ref(core).addr());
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
        && (TASK.with(Entry::is_interrupted) || TASK_ENGINE.with(|core| core.interrupted.is_set()))
}

/// Sleeps for `timeout`, or until [`interrupted`] is true. Returns whether it is.
///
/// In a task of a [`VirtualEngine`](crate::VirtualEngine) it lets that much virtual time pass, and
/// runs the other timers that fall due meanwhile. They share the one thread, so if one of them waits
/// too, this wait ends no sooner than that one, and `advance` returns only when the task has. Outside a task it just sleeps.
///
/// ```
/// use std::time::Duration;
///
/// # fn poll_the_device() {}
/// let engine = shardwheel::Engine::new()?;
/// let poller = engine.submit(|| {
///     while !shardwheel::wait_interrupted(Duration::from_secs(60)) {
///         poll_the_device();
///     }
/// })?;
/// drop(engine); // Does not take a minute.
/// poller.join()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn wait_interrupted(timeout: Duration) -> bool {
    if !TASK.is_set() {
        thread::sleep(timeout);
        return false;
    }
    TASK_ENGINE.with(|core| match core.clock() {
        Clock::Simulated(_) => simulation::advance(core, timeout, interrupted),
        clock => sleep_until(core, clock.after(timeout)),
    });
    interrupted()
}

fn sleep_until(core: &Core, deadline: Moment) {
    let (engine, task) = (ptr::from_ref(core).addr(), TASK.with(Entry::address));
    sleepers().push(Sleeper { engine, task, thread: thread::current() });
    while !interrupted() && core.clock().moment() < deadline {
        park_until(deadline);
    }
    sleepers().retain(|sleeper| sleeper.task != task);
}
