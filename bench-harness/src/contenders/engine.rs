use super::waker::run_on_wake;
use super::{Contender, Pool, timeout_task};
use crate::tuning;
use shardwheel::{Engine, Pinning, Scheduler, Sleep, Timer};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::task::{Context, Waker};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// An engine with certain settings. As a contender, its timers are tasks.
pub trait Setup: Sync + Sized {
    /// Starts the engine.
    fn build() -> Self;

    /// Where the timers go.
    fn handle(&self) -> &Scheduler;
}

impl Setup for Engine {
    fn build() -> Self {
        Engine::new().expect("start the engine")
    }

    #[inline]
    fn handle(&self) -> &Scheduler {
        self
    }
}

/// The process's global engine.
#[derive(Debug)]
pub struct Global;

impl Setup for Global {
    fn build() -> Self {
        Self
    }

    #[inline]
    fn handle(&self) -> &Scheduler {
        shardwheel::global()
    }
}

/// Each worker is pinned to a core.
#[derive(Debug)]
pub struct Pinned(Engine);

impl Setup for Pinned {
    fn build() -> Self {
        Self(Engine::builder().pinning(Pinning::Auto).build().expect("start the engine"))
    }

    #[inline]
    fn handle(&self) -> &Scheduler {
        &self.0
    }
}

/// One worker, however many cores there are.
#[derive(Debug)]
pub struct OneWorker(Engine);

impl Setup for OneWorker {
    fn build() -> Self {
        Self(Engine::builder().workers(1).build().expect("start the engine"))
    }

    #[inline]
    fn handle(&self) -> &Scheduler {
        &self.0
    }
}

/// A [`Driver`](shardwheel::Driver), whose turns a thread takes that sleeps in between.
#[derive(Debug)]
pub struct OnDriver {
    scheduler: Scheduler,
    is_stopping: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Setup for OnDriver {
    fn build() -> Self {
        let (is_stopping, (built, scheduler)) = (Arc::<AtomicBool>::default(), mpsc::channel());
        let stop = Arc::clone(&is_stopping);
        let thread = thread::spawn(move || {
            tuning::like_the_engine();
            let this = thread::current();
            let builder = Engine::builder().on_earlier_timer(move || this.unpark());
            let driver = builder.build_driver().expect("a driver");
            built.send(driver.scheduler()).expect("awaited");
            while !stop.load(Relaxed) {
                if driver.turn() > 0 {
                    continue;
                }
                match driver.next_wake() {
                    Some(time) => thread::park_timeout(time - Instant::now()),
                    None => thread::park(),
                }
            }
        });
        Self { scheduler: scheduler.recv().expect("a driver"), is_stopping, thread: Some(thread) }
    }

    #[inline]
    fn handle(&self) -> &Scheduler {
        &self.scheduler
    }
}

impl Drop for OnDriver {
    fn drop(&mut self) {
        self.is_stopping.store(true, Relaxed);
        let thread = self.thread.take().expect("only taken here");
        thread.thread().unpark();
        thread.join().expect("no turn panics");
    }
}

/// Deadlines round up to a millisecond, as tokio's do.
#[derive(Debug)]
pub struct Coarse {
    scheduler: Scheduler,
    _engine: Engine,
}

impl Setup for Coarse {
    fn build() -> Self {
        const STEP: Duration = Duration::from_millis(1);
        let engine = Engine::build();
        Self { scheduler: engine.with_resolution(STEP), _engine: engine }
    }

    #[inline]
    fn handle(&self) -> &Scheduler {
        &self.scheduler
    }
}

impl<S: Setup> Contender for S {
    type Timer = Timer<()>;
    type Keep = ();

    fn start() -> Self {
        S::build()
    }

    #[inline]
    fn schedule(&self, delay: Duration) -> Timer<()> {
        self.handle().schedule(delay, timeout_task()).expect("accepted")
    }

    #[inline]
    fn cancel(&self, timer: Timer<()>) -> bool {
        timer.cancel()
    }

    #[inline]
    fn reset(&self, timer: &mut Timer<()>, delay: Duration) -> bool {
        timer.reset(delay)
    }

    fn run_at(&self, deadline: Instant, task: impl FnOnce() + Send + 'static) {
        self.handle().schedule_at(deadline, task).expect("accepted").detach();
    }

    fn pending(&self) -> Option<usize> {
        Some(self.handle().stats().pending as usize)
    }
}

impl Pool for Engine {
    fn submit(&self, task: impl FnOnce() + Send + 'static) {
        self.handle().submit(task).expect("accepted").detach();
    }

    fn repeat(
        &'static self,
        period: Duration,
        mut task: impl FnMut() + Send + 'static,
    ) -> impl Sized {
        let timer = self.schedule_at_fixed_rate(period, period, move |_| task());
        CancelOnDrop(timer.expect("accepted"))
    }
}

struct CancelOnDrop(Timer<()>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// The engine's `Sleep`, used as [`Tokio`](super::Tokio) uses tokio's: polled once so that it
/// registers, and dropped to cancel it.
#[derive(Debug)]
pub struct Sleeps<S = Engine>(S);

#[inline]
fn register(mut sleep: Sleep, waker: &Waker) -> Sleep {
    if Pin::new(&mut sleep).poll(&mut Context::from_waker(waker)).is_ready() {
        waker.wake_by_ref();
    }
    sleep
}

impl<S: Setup> Contender for Sleeps<S> {
    type Timer = Sleep;
    type Keep = Sleep;

    fn start() -> Self {
        Self(S::build())
    }

    #[inline]
    fn schedule(&self, delay: Duration) -> Sleep {
        register(self.0.handle().sleep(delay), Waker::noop())
    }

    #[inline]
    fn cancel(&self, timer: Sleep) -> bool {
        !timer.is_elapsed()
    }

    #[inline]
    fn reset(&self, timer: &mut Sleep, delay: Duration) -> bool {
        let was_pending = !timer.is_elapsed();
        timer.reset_after(delay);
        was_pending
    }

    fn run_at(&self, deadline: Instant, task: impl FnOnce() + Send + 'static) -> Sleep {
        register(self.0.handle().sleep_until(deadline), &run_on_wake(task))
    }

    fn pending(&self) -> Option<usize> {
        None
    }
}
