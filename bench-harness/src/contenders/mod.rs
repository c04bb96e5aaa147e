//! The timers under test, behind a trait for each way to use them.

mod asynchronous;
mod engine;
mod heap;
mod indexed_heap;
mod polled;
mod sleepers;
mod timerfd_heap;
mod tokio;
mod waker;

pub use self::tokio::{Tokio, tuned_runtime};
pub use asynchronous::{AsyncTimers, FreeFunctions, TokioTimers};
pub use engine::{Coarse, Global, OnDriver, OneWorker, Pinned, Setup, Sleeps};
pub use heap::{DefaultSlackHeap, LockedHeap};
pub use polled::{Polled, PolledHeap};
pub use sleepers::{AsyncIo, Driven, Imported, Sleeper, TokioTime};
pub use timerfd_heap::TimerfdHeap;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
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

    /// Sets a timeout. If it has a task, that is a closure of one word, which counts its run.
    fn schedule(&self, delay: Duration) -> Self::Timer;

    /// Whether that stopped it.
    fn cancel(&self, timer: Self::Timer) -> bool;

    /// Whether it was still pending.
    fn reset(&self, timer: &mut Self::Timer, delay: Duration) -> bool;

    /// Runs `task` at `deadline`.
    fn run_at(&self, deadline: Instant, task: impl FnOnce() + Send + 'static) -> Self::Keep;

    /// Counts the pending tasks. `None` if the timers are futures.
    fn pending(&self) -> Option<usize>;
}

/// A contender whose own threads run tasks, with nothing for the caller to keep.
pub trait Pool: Contender<Keep = ()> + 'static {
    /// Starts one that is never dropped, so that its tasks can refer to it.
    fn leak() -> &'static Self {
        Box::leak(Box::new(Self::start()))
    }

    /// Runs `task` as soon as it can.
    fn submit(&self, task: impl FnOnce() + Send + 'static);

    /// Runs `task` once in each `period`, until the result is dropped.
    fn repeat(&'static self, period: Duration, task: impl FnMut() + Send + 'static) -> impl Sized;
}

static TIMEOUTS_FIRED: AtomicUsize = AtomicUsize::new(0);

/// How many tasks of [`Contender::schedule`] have run in this process.
pub fn timeouts_fired() -> usize {
    TIMEOUTS_FIRED.load(Relaxed)
}

/// A closure of one word.
#[inline]
fn timeout_task() -> impl FnOnce() + Send + 'static {
    let fired = &TIMEOUTS_FIRED;
    move || _ = fired.fetch_add(1, Relaxed)
}
