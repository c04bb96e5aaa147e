use super::Contender;
use super::waker::run_on_wake;
use crate::tuning;
use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::{Duration, Instant};
use tokio::runtime::{Builder, Runtime};
use tokio::time::{self, Sleep};

/// tokio's timer on a multi-thread runtime: a boxed `Sleep`, polled once so that it registers.
///
/// A task runs straight from the waker, which is cheaper than the spawn that a real program needs.
#[derive(Debug)]
pub struct Tokio(Runtime);

/// A multi-thread runtime whose threads have the system settings of the engine's.
pub fn tuned_runtime() -> Builder {
    let mut builder = Builder::new_multi_thread();
    builder.enable_all().on_thread_start(tuning::like_the_engine);
    builder
}

#[inline]
fn register(sleep: Sleep, waker: &Waker) -> Pin<Box<Sleep>> {
    let mut sleep = Box::pin(sleep);
    if sleep.as_mut().poll(&mut Context::from_waker(waker)).is_ready() {
        waker.wake_by_ref();
    }
    sleep
}

impl Contender for Tokio {
    type Timer = Pin<Box<Sleep>>;
    type Keep = Pin<Box<Sleep>>;

    fn start() -> Self {
        Self(tuned_runtime().build().expect("start tokio"))
    }

    fn enter<R>(&self, work: impl FnOnce() -> R) -> R {
        let _context = self.0.enter();
        work()
    }

    #[inline]
    fn schedule(&self, delay: Duration) -> Self::Timer {
        register(time::sleep(delay), Waker::noop())
    }

    #[inline]
    fn cancel(&self, timer: Self::Timer) -> bool {
        !timer.is_elapsed()
    }

    #[inline]
    fn reset(&self, timer: &mut Self::Timer, delay: Duration) -> bool {
        let was_pending = !timer.is_elapsed();
        timer.as_mut().reset(time::Instant::now() + delay);
        was_pending
    }

    fn run_at(&self, deadline: Instant, task: impl FnOnce() + Send + 'static) -> Self::Keep {
        register(time::sleep_until(deadline.into()), &run_on_wake(task))
    }

    fn pending(&self) -> Option<usize> {
        None
    }
}
