use super::waker::run_on_wake;
use super::{Contender, Pool, timeout_task};
use shardwheel::{Engine, Pinning, Scheduler, Sleep, Timer};
use std::pin::Pin;
use std::task::{Context, Waker};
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
