pub use crate::log::Log;
use shardwheel::{Builder, Engine, JoinError, Scheduler, Timer, VirtualEngine};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::{Duration, Instant, UNIX_EPOCH};

pub const PATIENCE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Its wall clock starts at midnight UTC on 1 January 1970.
pub fn simulate(builder: Builder) -> VirtualEngine {
    builder.build_virtual(UNIX_EPOCH).unwrap()
}

pub fn simulated() -> VirtualEngine {
    simulate(Engine::builder())
}

pub fn one_thread() -> Engine {
    Engine::builder().workers(1).max_threads(1).build().unwrap()
}

#[track_caller]
pub fn outcome<T>(timer: Timer<T>) -> Result<T, JoinError> {
    timer.join_timeout(PATIENCE).expect("no outcome")
}

#[track_caller]
pub fn eventually(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        thread::sleep(ms(1));
    }
}

/// Keeps a thread of the engine in a task, until this is dropped.
pub struct Blocker(#[expect(dead_code, reason = "its drop ends the task")] mpsc::Sender<()>);

/// Returns when the task has started.
pub fn block(scheduler: &Scheduler) -> Blocker {
    let ((started, has_started), (release, released)) = (mpsc::channel(), mpsc::channel());
    let task = move || {
        started.send(()).unwrap();
        released.recv().unwrap_err();
    };
    scheduler.submit(task).unwrap().detach();
    has_started.recv_timeout(PATIENCE).expect("the task did not start");
    Blocker(release)
}

/// Notes when things happen, in milliseconds of an engine's time.
#[derive(Clone)]
pub struct Timeline {
    scheduler: Scheduler,
    start: Instant,
    marks: Log<u64>,
}

impl Timeline {
    pub fn new(scheduler: &Scheduler) -> Self {
        Self { scheduler: scheduler.clone(), start: scheduler.now(), marks: Log::new() }
    }

    pub fn now(&self) -> u64 {
        (self.scheduler.now() - self.start).as_millis() as u64
    }

    /// A closure that notes the time whenever it is called.
    pub fn marker(&self) -> impl Fn() + Send + use<> {
        let this = self.clone();
        move || this.marks.push(this.now())
    }

    pub fn take(&self) -> Vec<u64> {
        self.marks.take()
    }
}

/// Polls futures by hand, and counts its wakes.
#[derive(Default)]
pub struct Poller(Arc<Wakes>);

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl Poller {
    pub fn poll<F: Future + Unpin>(&self, future: &mut F) -> std::task::Poll<F::Output> {
        let waker = Waker::from(Arc::clone(&self.0));
        std::pin::Pin::new(future).poll(&mut Context::from_waker(&waker))
    }

    pub fn wakes(&self) -> usize {
        self.0.0.load(SeqCst)
    }

    /// How many of its wakers somebody has kept.
    pub fn wakers_kept(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }
}

/// Runs a closure when it is dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
