//! Sleeps, timeouts and intervals on the [current](crate::Scheduler::current) scheduler, under the
//! names that `tokio::time` gives them.
//!
//! They need no capacity, never hold up a shutdown, and carry on on [`global`](crate::global) once
//! their engine is gone. Each stays with the scheduler that was current when it was made.
//!
//! ```
//! use shardwheel::time::{self, Duration};
//!
//! # futures_executor::block_on(async {
//! let slow = time::sleep(Duration::from_secs(60));
//! assert!(time::timeout(Duration::from_millis(1), slow).await.is_err());
//! # });
//! ```
//!
//! On tokio, the runtime that polls a future of [`global`](crate::global) also fires it, as it does its
//! own timers. `shardwheel::tokio::drive` makes that more punctual and cheaper. Elsewhere one thread of
//! ours wakes the futures, which suits any executor whose wakers may be called from another thread. A
//! [`Driver`](crate::Driver) puts them into any other loop.
//!
//! # Panics
//! The first future of [`global`](crate::global) that has to wait starts that thread, and panics if the
//! system refuses. On a tokio runtime without a time driver it panics as tokio's timers do, unless the
//! runtime has called `drive`.

pub(crate) mod budget;
mod instant;
mod interval;
mod missed_ticks;
#[cfg(feature = "test-util")]
mod paused;
mod sleep;
mod task_budget;
mod ticks;
mod timeout;

use crate::api;
use std::time::{Instant as StdInstant, SystemTime};

pub use instant::Instant;
pub use interval::Interval;
pub use missed_ticks::MissedTickBehavior;
#[cfg(feature = "test-util")]
pub use paused::{advance, pause, resume};
pub use sleep::Sleep;
pub(crate) use sleep::{Purpose, Source};
#[doc(no_inline)]
pub use std::time::Duration;
pub use ticks::Ticks;
pub use timeout::Timeout;

/// The errors, at the paths that they have in tokio.
pub mod error {
    pub use super::timeout::Elapsed;
    /// tokio's own type, for code that names it. No timer of this crate returns it.
    #[cfg(feature = "tokio")]
    pub use tokio::time::error::Error;
}

/// [`Instant::now`] as std's type, which is what a [`Scheduler`](crate::Scheduler) and the queues tell
/// their times in.
#[inline]
pub fn now() -> StdInstant {
    api::now()
}

/// A future that is ready `delay` from now. See [`Scheduler::sleep`](crate::Scheduler::sleep).
#[inline]
pub fn sleep(delay: Duration) -> Sleep {
    ambient(
        #[inline(always)]
        |source| source.after(delay, Purpose::Sleep),
    )
}

/// A future that is ready at `deadline`, which may be our instant, std's or tokio's.
#[inline]
pub fn sleep_until(deadline: impl Into<StdInstant>) -> Sleep {
    let deadline = deadline.into();
    ambient(|source| source.until(deadline, Purpose::Sleep))
}

/// A future that is ready when the wall clock shows `time`, so that a suspend counts. See
/// [`Scheduler::sleep_until_wall`](crate::Scheduler::sleep_until_wall).
pub fn sleep_until_wall(time: SystemTime) -> Sleep {
    api::Scheduler::current().sleep_until_wall(time)
}

/// Gives `future` until `limit` from now to finish. See [`Scheduler::timeout`](crate::Scheduler::timeout).
#[inline]
pub fn timeout<F: IntoFuture>(limit: Duration, future: F) -> Timeout<F::IntoFuture> {
    Timeout::new(
        future.into_future(),
        ambient(
            #[inline(always)]
            |source| source.after(limit, Purpose::Timeout),
        ),
    )
}

/// Gives `future` until `deadline` to finish.
#[inline]
pub fn timeout_at<F: IntoFuture>(
    deadline: impl Into<StdInstant>,
    future: F,
) -> Timeout<F::IntoFuture> {
    let deadline = deadline.into();
    Timeout::new(future.into_future(), ambient(|source| source.until(deadline, Purpose::Timeout)))
}

/// Ticks now, and then every `period`. See [`Scheduler::interval`](crate::Scheduler::interval).
pub fn interval(period: Duration) -> Interval {
    ambient(|source| Interval::starting_now(source, period))
}

/// Ticks at `first`, and then every `period`.
pub fn interval_at(first: impl Into<StdInstant>, period: Duration) -> Interval {
    let first = first.into();
    ambient(|source| Interval::starting_at(source, first, period))
}

#[inline(always)]
fn ambient<R>(make: impl Fn(Source<'_>) -> R) -> R {
    api::with_current_as_known(
        #[inline(always)]
        |scheduler| make(Source::Ambient(scheduler)),
    )
}
