//! Sleeps, timeouts and intervals on the [current](Scheduler::current) scheduler, under the names
//! that `tokio::time` gives them.
//!
//! They work under any executor. Each future stays with the scheduler that was current when it was
//! made.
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
//! [`Instant`] is std's, so `Instant::now()` and `elapsed()` always read the real clock. Code that
//! is to be tested in virtual time calls [`now`] instead.
//!
//! # Panics
//! Each function may be the first use of [`global`](crate::global), which panics if the system
//! cannot start its threads.

pub(crate) mod budget;
mod deadline;
mod interval;
mod missed_ticks;
mod sleep;
mod ticks;
mod timeout;

use crate::api::{Scheduler, with_current};

pub use deadline::IntoDeadline;
pub use interval::Interval;
pub use missed_ticks::MissedTickBehavior;
pub use sleep::Sleep;
#[doc(no_inline)]
pub use std::time::{Duration, Instant};
pub use ticks::Ticks;
pub use timeout::Timeout;

/// The error of a timeout, at the path that it has in tokio.
pub mod error {
    pub use super::timeout::Elapsed;
}

/// The present: `Instant::now()`, or the virtual time. See [`Scheduler::now`].
#[inline]
pub fn now() -> Instant {
    with_current(Scheduler::now)
}

/// A future that is ready `delay` from now. See [`Scheduler::sleep`].
#[inline]
pub fn sleep(delay: Duration) -> Sleep {
    with_current(|scheduler| scheduler.sleep(delay))
}

/// A future that is ready at `deadline`, which may be std's instant or tokio's.
#[inline]
pub fn sleep_until(deadline: impl Into<Instant>) -> Sleep {
    let deadline = deadline.into();
    with_current(|scheduler| scheduler.sleep_until(deadline))
}

/// Gives `future` until `limit` from now to finish. See [`Scheduler::timeout`].
#[inline]
pub fn timeout<F: IntoFuture>(limit: Duration, future: F) -> Timeout<F::IntoFuture> {
    Timeout::new(future.into_future(), sleep(limit))
}

/// Gives `future` until `deadline` to finish, which may be std's instant or tokio's.
#[inline]
pub fn timeout_at<F: IntoFuture>(
    deadline: impl Into<Instant>,
    future: F,
) -> Timeout<F::IntoFuture> {
    Timeout::new(future.into_future(), sleep_until(deadline))
}

/// Ticks now, and then every `period`. See [`Scheduler::interval`].
pub fn interval(period: Duration) -> Interval {
    with_current(|scheduler| scheduler.interval(period))
}

/// Ticks at `first`, which may be std's instant or tokio's, and then every `period`.
pub fn interval_at(first: impl Into<Instant>, period: Duration) -> Interval {
    let first = first.into();
    with_current(|scheduler| scheduler.interval_at(first, period))
}
