use super::tuned_runtime;
use hyper_util::rt::TokioTimer;
use shardwheel::Scheduler;
use std::pin::Pin;
use std::time::Duration;
use tokio::runtime::Runtime;
use tokio::time;

/// A source of timer futures, for tasks on a tokio runtime.
pub trait AsyncTimers: Clone + Send + Sync + 'static {
    /// Its sleep future.
    type Sleep: Future<Output = ()> + Send;
    /// The error of its timeout.
    type Elapsed: std::error::Error + Send + Sync + 'static;

    /// Starts a runtime for the tasks.
    fn runtime(&self) -> Runtime {
        tuned_runtime().build().expect("start tokio")
    }

    /// Ready after `delay`.
    fn sleep(&self, delay: Duration) -> Self::Sleep;

    /// Moves `sleep` to `delay` from now.
    fn reset(sleep: Pin<&mut Self::Sleep>, delay: Duration);

    /// Fails if `limit` passes first.
    fn timeout<F: Future + Send>(
        &self,
        limit: Duration,
        future: F,
    ) -> impl Future<Output = Result<F::Output, Self::Elapsed>> + Send;

    /// The same timers, for hyper.
    fn for_hyper(&self) -> impl hyper::rt::Timer + Send + Sync + 'static;
}

/// The functions of [`shardwheel::time`].
#[derive(Clone, Copy, Debug)]
pub enum FreeFunctions {
    /// With nothing but the import changed.
    Imported,
    /// After `shardwheel::tokio::drive()`.
    Driven,
}

impl AsyncTimers for FreeFunctions {
    type Sleep = shardwheel::Sleep;
    type Elapsed = shardwheel::Elapsed;

    fn runtime(&self) -> Runtime {
        let runtime = tuned_runtime().build().expect("start tokio");
        if let Self::Driven = self {
            runtime.block_on(async { shardwheel::tokio::drive() }).expect("drive the timers");
        }
        runtime
    }

    #[inline]
    fn sleep(&self, delay: Duration) -> Self::Sleep {
        shardwheel::time::sleep(delay)
    }

    #[inline]
    fn reset(sleep: Pin<&mut Self::Sleep>, delay: Duration) {
        Scheduler::reset(sleep, delay);
    }

    #[inline]
    fn timeout<F: Future + Send>(
        &self,
        limit: Duration,
        future: F,
    ) -> impl Future<Output = Result<F::Output, Self::Elapsed>> + Send {
        shardwheel::time::timeout(limit, future)
    }

    fn for_hyper(&self) -> impl hyper::rt::Timer + Send + Sync + 'static {
        Scheduler::current()
    }
}

impl AsyncTimers for Scheduler {
    type Sleep = shardwheel::Sleep;
    type Elapsed = shardwheel::Elapsed;

    #[inline]
    fn sleep(&self, delay: Duration) -> Self::Sleep {
        Scheduler::sleep(self, delay)
    }

    #[inline]
    fn reset(sleep: Pin<&mut Self::Sleep>, delay: Duration) {
        sleep.get_mut().reset_after(delay);
    }

    #[inline]
    fn timeout<F: Future + Send>(
        &self,
        limit: Duration,
        future: F,
    ) -> impl Future<Output = Result<F::Output, Self::Elapsed>> + Send {
        Scheduler::timeout(self, limit, future)
    }

    fn for_hyper(&self) -> impl hyper::rt::Timer + Send + Sync + 'static {
        self.clone()
    }
}

/// The timer of the tokio runtime that the task is on.
#[derive(Clone, Copy, Debug)]
pub enum TokioTimers {
    /// The usual one, with one wheel for the runtime.
    Shared,
    /// The unstable one, with a wheel for each worker.
    #[cfg(tokio_unstable)]
    PerWorker,
}

impl AsyncTimers for TokioTimers {
    type Sleep = time::Sleep;
    type Elapsed = time::error::Elapsed;

    fn runtime(&self) -> Runtime {
        match self {
            Self::Shared => tuned_runtime().build(),
            #[cfg(tokio_unstable)]
            Self::PerWorker => tuned_runtime().enable_alt_timer().build(),
        }
        .expect("start tokio")
    }

    #[inline]
    fn sleep(&self, delay: Duration) -> Self::Sleep {
        time::sleep(delay)
    }

    #[inline]
    fn reset(sleep: Pin<&mut Self::Sleep>, delay: Duration) {
        sleep.reset(time::Instant::now() + delay);
    }

    #[inline]
    fn timeout<F: Future + Send>(
        &self,
        limit: Duration,
        future: F,
    ) -> impl Future<Output = Result<F::Output, Self::Elapsed>> + Send {
        time::timeout(limit, future)
    }

    fn for_hyper(&self) -> impl hyper::rt::Timer + Send + Sync + 'static {
        TokioTimer::new()
    }
}
