//! What a task on a tokio runtime can sleep on.

use futures_lite::StreamExt;
use std::time::{Duration, Instant};

/// A timer for tasks that sleep, used as its own documentation shows.
pub trait Sleeper: Clone + Send + Sync + 'static {
    /// Sets it up, inside the runtime.
    fn start() -> Self;

    /// Ready after `delay`.
    fn sleep(&self, delay: Duration) -> impl Future<Output: Send> + Send;

    /// Whether `future` was ready before `limit` had passed. It is polled before the timer is.
    fn in_time(
        &self,
        limit: Duration,
        future: impl Future<Output = ()> + Send,
    ) -> impl Future<Output = bool> + Send {
        let sleep = self.sleep(limit);
        async move {
            tokio::select! {
                biased;
                () = future => true,
                _ = sleep => false,
            }
        }
    }

    /// Calls `tick` at `first` and once in each `period` after that, until it returns false.
    fn every(
        &self,
        first: Instant,
        period: Duration,
        tick: impl FnMut() -> bool + Send,
    ) -> impl Future<Output = ()> + Send;
}

/// The same program, with `$time` as its import.
macro_rules! by_import {
    ($name:ident, $time:path, $start:expr) => {
        impl Sleeper for $name {
            fn start() -> Self {
                $start;
                Self
            }

            #[inline]
            fn sleep(&self, delay: Duration) -> impl Future<Output: Send> + Send {
                use $time as time;
                time::sleep(delay)
            }

            async fn in_time(
                &self,
                limit: Duration,
                future: impl Future<Output = ()> + Send,
            ) -> bool {
                use $time as time;
                time::timeout(limit, future).await.is_ok()
            }

            async fn every(
                &self,
                first: Instant,
                period: Duration,
                mut tick: impl FnMut() -> bool + Send,
            ) {
                use $time as time;
                let first: time::Instant = first.into();
                let mut interval = time::interval_at(first, period);
                interval.tick().await;
                while tick() {
                    interval.tick().await;
                }
            }
        }
    };
}

/// [`tokio::time`].
#[derive(Clone, Copy, Debug)]
pub struct TokioTime;
by_import!(TokioTime, tokio::time, {});

/// [`shardwheel::time`].
#[derive(Clone, Copy, Debug)]
pub struct Imported;
by_import!(Imported, shardwheel::time, {});

/// [`shardwheel::time`], fired by the runtime itself.
#[derive(Clone, Copy, Debug)]
pub struct Driven;
by_import!(Driven, shardwheel::time, shardwheel::tokio::drive().expect("drive the timers"));

/// The timer of smol. Its thread inherits the settings of the runtime's thread that starts it.
#[derive(Clone, Copy, Debug)]
pub struct AsyncIo;

impl Sleeper for AsyncIo {
    fn start() -> Self {
        Self
    }

    #[inline]
    fn sleep(&self, delay: Duration) -> impl Future<Output: Send> + Send {
        async_io::Timer::after(delay)
    }

    async fn every(&self, first: Instant, period: Duration, mut tick: impl FnMut() -> bool + Send) {
        let mut interval = async_io::Timer::interval_at(first, period);
        while interval.next().await.is_some() && tick() {}
    }
}
