//! Timers with no thread of their own, for a loop that polls them.

use shardwheel::{Driver, Engine, Scheduler};
use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// Runs its tasks on the thread that polls it.
pub trait Polled {
    /// What other threads set its timers through.
    type Handle: Send + 'static;

    /// Makes one, and a handle to it.
    fn with_handle() -> (Self, Self::Handle)
    where
        Self: Sized;

    /// Has `task` run at `deadline`.
    fn run_at(handle: &Self::Handle, deadline: Instant, task: impl FnOnce() + Send + 'static);

    /// Runs tasks that are due, and tells how many.
    fn poll(&mut self) -> usize;
}

impl Polled for Driver {
    type Handle = Scheduler;

    fn with_handle() -> (Self, Scheduler) {
        let driver = Engine::builder().build_driver().expect("a driver");
        let scheduler = Scheduler::clone(&driver);
        (driver, scheduler)
    }

    fn run_at(handle: &Scheduler, deadline: Instant, task: impl FnOnce() + Send + 'static) {
        handle.schedule_at(deadline, task).expect("accepted").detach();
    }

    #[inline]
    fn poll(&mut self) -> usize {
        self.turn()
    }
}

/// A locked `BinaryHeap`. A poll with nothing due reads the clock and one word, and takes no lock.
#[derive(Clone)]
pub struct PolledHeap(Arc<Shared>);

struct Shared {
    origin: Instant,
    /// The least key. It is written under the lock, which orders everything else.
    first: AtomicU64,
    tasks: Mutex<BinaryHeap<Task>>,
}

struct Task {
    key: u64,
    run: Box<dyn FnOnce() + Send>,
}

impl Shared {
    #[inline]
    fn key(&self, instant: Instant) -> u64 {
        instant.saturating_duration_since(self.origin).as_nanos() as u64
    }

    fn change<R>(&self, change: impl FnOnce(&mut BinaryHeap<Task>) -> R) -> R {
        let mut tasks = self.tasks.lock().expect("no task runs under the lock");
        let result = change(&mut tasks);
        self.first.store(tasks.peek().map_or(u64::MAX, |task| task.key), Relaxed);
        result
    }
}

impl Polled for PolledHeap {
    type Handle = Self;

    fn with_handle() -> (Self, Self) {
        let (first, tasks) = (AtomicU64::new(u64::MAX), Mutex::default());
        let heap = Self(Arc::new(Shared { origin: Instant::now(), first, tasks }));
        (heap.clone(), heap)
    }

    fn run_at(handle: &Self, deadline: Instant, task: impl FnOnce() + Send + 'static) {
        let task = Task { key: handle.0.key(deadline), run: Box::new(task) };
        handle.0.change(|tasks| tasks.push(task));
    }

    #[inline]
    fn poll(&mut self) -> usize {
        let (now, mut ran) = (self.0.key(Instant::now()), 0);
        // Only this thread takes tasks out, so the first one can only get earlier meanwhile.
        while self.0.first.load(Relaxed) <= now {
            (self.0.change(BinaryHeap::pop).expect("a task that is due").run)();
            ran += 1;
        }
        ran
    }
}

impl std::fmt::Debug for PolledHeap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PolledHeap").finish_non_exhaustive()
    }
}

impl Ord for Task {
    /// The earliest is the greatest.
    fn cmp(&self, other: &Self) -> Ordering {
        other.key.cmp(&self.key)
    }
}

impl PartialOrd for Task {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Task {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for Task {}
