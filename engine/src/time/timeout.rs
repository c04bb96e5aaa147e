use super::budget;
use super::sleep::{Ending, Sleep};
use crate::api::Scheduler;
use pin_project_lite::pin_project;
use std::error::Error;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};
use std::{fmt, io};

/// How often a timeout that never had to wait yields before it gives up.
///
/// A future may be pending only because its task has used up its turn: tokio's channels and sockets
/// are after 128 operations. A yield starts a new turn. It takes two to get out of a
/// `FuturesUnordered`, which answers the first by polling again.
const YIELDS: u8 = 2;

impl Scheduler {
    /// Gives `future` until `limit` from now to finish.
    ///
    /// The future is polled first, so one that is ready wins even past the limit, and then nothing is
    /// allocated and the engine never hears of the timeout. If the limit has passed before the timeout
    /// has had to wait, it yields to the executor twice before it fails. So a future that was only
    /// told to take turns, as tokio's are, is not mistaken for a slow one.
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
        Timeout::new(future.into_future(), self.sleep(limit))
    }

    /// Like [`timeout`](Self::timeout), until an instant.
    #[inline]
    pub fn timeout_at<F: IntoFuture>(
        &self,
        deadline: impl Into<Instant>,
        future: F,
    ) -> Timeout<F::IntoFuture> {
        Timeout::new(future.into_future(), self.sleep_until(deadline))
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
        yields_left: u8,
    }
}

impl<F> Timeout<F> {
    #[inline]
    pub(crate) fn new(future: F, sleep: Sleep) -> Self {
        Self { future, sleep, yields_left: YIELDS }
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
        let this = self.project();
        #[cfg(feature = "tokio")]
        if this.sleep.is_on_tokio() {
            return poll_on_tokio(this.future, this.sleep, context);
        }
        if let Poll::Ready(output) = this.future.poll(context) {
            return Poll::Ready(Ok(output));
        }
        match ready!(this.sleep.poll_deadline(context)) {
            Ending::AlreadyDue if *this.yields_left > 0 => {
                *this.yields_left -= 1;
                budget::yield_now(context)
            }
            _ => Poll::Ready(Err(Elapsed(()))),
        }
    }
}

/// On the paused clock the timer shares the task's budget, and a future that spends it all each time
/// must not hide the deadline.
#[cfg(feature = "tokio")]
fn poll_on_tokio<F: Future>(
    future: Pin<&mut F>,
    sleep: &mut Sleep,
    context: &mut Context<'_>,
) -> Poll<Result<F::Output, Elapsed>> {
    use tokio::task::coop;

    let had_budget = coop::has_budget_remaining();
    if let Poll::Ready(output) = future.poll(context) {
        return Poll::Ready(Ok(output));
    }
    let deadline = match had_budget {
        true => Pin::new(&mut coop::unconstrained(sleep)).poll(context),
        false => Pin::new(sleep).poll(context),
    };
    deadline.map(|()| Err(Elapsed(())))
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
