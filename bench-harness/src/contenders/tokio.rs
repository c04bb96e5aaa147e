use super::Contender;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Wake, Waker};
use std::time::{Duration, Instant};
use tokio::runtime::Runtime;
use tokio::time::{self, Sleep};

/// tokio's timer on a multi-thread runtime: a boxed `Sleep`, polled once so that it registers.
///
/// A task runs straight from the waker, which is cheaper than the spawn that a real program needs.
#[derive(Debug)]
pub struct Tokio(Runtime);

struct RunOnWake<F>(Mutex<Option<F>>);

impl<F: FnOnce()> Wake for RunOnWake<F> {
    fn wake(self: Arc<Self>) {
        let task = self.0.lock().expect("no panic under this lock").take();
        task.into_iter().for_each(|task| task());
    }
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
        Self(Runtime::new().expect("start tokio"))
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
        let waker = Waker::from(Arc::new(RunOnWake(Mutex::new(Some(task)))));
        register(time::sleep_until(deadline.into()), &waker)
    }

    fn settle(&self) -> Option<usize> {
        None
    }
}
