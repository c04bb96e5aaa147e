//! The timers under test, behind one trait for tasks and one for futures.

mod asynchronous;
mod engine;
mod heap;
mod indexed_heap;
mod tokio;

pub use self::tokio::Tokio;
pub use asynchronous::{AsyncTimers, TokioTimers};
pub use heap::LockedHeap;

use std::time::{Duration, Instant};

/// A timer service, with as many threads as there are cores.
pub trait Contender: Sync + Sized {
    /// A pending timer.
    type Timer: Send;
    /// What must be kept for a task to run.
    type Keep;

    /// Starts it with its default settings.
    fn start() -> Self;

    /// Runs a producer's `work` with whatever context the calls below need.
    fn enter<R>(&self, work: impl FnOnce() -> R) -> R {
        work()
    }

    /// Sets a timeout that is not meant to fire. Its closure is one word.
    fn schedule(&self, delay: Duration) -> Self::Timer;

    /// Whether that stopped it.
    fn cancel(&self, timer: Self::Timer) -> bool;

    /// Whether it was still pending.
    fn reset(&self, timer: &mut Self::Timer, delay: Duration) -> bool;

    /// Runs `task` at `deadline`.
    fn run_at(&self, deadline: Instant, task: impl FnOnce() + Send + 'static) -> Self::Keep;

    /// Finishes deferred work, and counts the pending timers if it can.
    fn settle(&self) -> Option<usize>;
}

/// A closure of one word.
fn timeout_task(delay: Duration) -> impl FnOnce() + Send + 'static {
    let seconds = delay.as_secs();
    move || eprintln!("a timeout of {seconds} s fired in the middle of a benchmark")
}
