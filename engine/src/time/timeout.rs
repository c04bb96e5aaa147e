use super::sleep::{PolledAs, Purpose, Sleep, Source};
use super::task_budget;
use crate::api::Scheduler;
use pin_project_lite::pin_project;
use std::error::Error;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};
use std::{fmt, io};

impl Scheduler {
    /// Gives `future` until `limit` from now to finish.
    ///
    /// The future is polled first, so one that is ready wins even past the limit, and then nothing is
    /// allocated and the engine never hears of the timeout. If the limit has passed before the timeout
    /// has had to wait, it yields to the executor before it fails. Nor does it fail while its tokio task
    /// has no budget left, so a future that was only told to take turns is not mistaken for a slow one.
    ///
    /// ```
    /// use std::future::{pending, ready};
    /// use std::time::Duration;
    ///
    /// # futures_executor::block_on(async {
    /// let (timers, limit) = (shardwheel::global(), Duration::from_millis(1));
    /// assert_eq!(timers.timeout(limit, ready(7)).await, Ok(7));
    /// assert!(timers.timeout(limit, pending::<()>()).await.is_err());
    /// # });
    /// ```
    #[inline]
    pub fn timeout<F: IntoFuture>(&self, limit: Duration, future: F) -> Timeout<F::IntoFuture> {
        Timeout::new(future.into_future(), Source::Named(self).after(limit, Purpose::Timeout))
    }

    /// Like [`timeout`](Self::timeout), until an instant.
    #[inline]
    pub fn timeout_at<F: IntoFuture>(
        &self,
        deadline: impl Into<Instant>,
        future: F,
    ) -> Timeout<F::IntoFuture> {
        Timeout::new(
            future.into_future(),
            Source::Named(self).until(deadline.into(), Purpose::Timeout),
        )
    }
}

pin_project! {
    /// Made by [`Scheduler::timeout`] and [`Scheduler::timeout_at`].
    #[derive(Debug)]
    #[must_use = "futures do nothing unless awaited"]
    pub struct Timeout<F> {
        #[pin]
        future: F,
        sleep: Sleep,
    }
}

impl<F> Timeout<F> {
    #[inline]
    pub(crate) fn new(future: F, sleep: Sleep) -> Self {
        Self { future, sleep }
    }

    /// The future inside.
    pub fn get_ref(&self) -> &F {
        &self.future
    }

    /// The future inside, to change.
    pub fn get_mut(&mut self) -> &mut F {
        &mut self.future
    }

    /// Takes the future back out, and cancels the timer.
    pub fn into_inner(self) -> F {
        self.future
    }
}

impl<F: Future> Future for Timeout<F> {
    type Output = Result<F::Output, Elapsed>;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let (this, had_budget) = (self.project(), task_budget::is_left());
        if let Poll::Ready(output) = this.future.poll(context) {
            return Poll::Ready(Ok(output));
        }
        this.sleep.poll_as(PolledAs::Limit { had_budget }, context).map(|()| Err(Elapsed(())))
    }
}

/// The deadline of a [`Timeout`] came first. Converts to an [`io::Error`] of kind `TimedOut`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Elapsed(());

impl fmt::Display for Elapsed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("deadline has elapsed")
    }
}

impl Error for Elapsed {}

impl From<Elapsed> for io::Error {
    fn from(elapsed: Elapsed) -> Self {
        Self::new(io::ErrorKind::TimedOut, elapsed)
    }
}
