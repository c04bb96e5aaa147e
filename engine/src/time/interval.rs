use super::missed_ticks::MissedTickBehavior;
use super::sleep::Sleep;
use crate::api::Scheduler;
use crate::clock::saturating_add;
use crate::trigger::{LastRun, MissedRuns};
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

/// Ticks at a fixed rate. Made by [`Scheduler::interval`]. With the `stream` feature, a `Stream`.
///
/// ```
/// use shardwheel::MissedRuns;
/// use std::time::Duration;
///
/// # futures_executor::block_on(async {
/// let period = Duration::from_millis(2);
/// let mut interval = shardwheel::global().interval(period).missed_runs(MissedRuns::Burst);
/// let first = interval.tick().await;
/// assert_eq!(interval.tick().await, first + period);
/// # });
/// ```
#[derive(Debug)]
#[must_use = "an interval does nothing unless awaited"]
pub struct Interval {
    sleep: Sleep,
    period: Duration,
    policy: Policy,
    /// The tick that has been handed out, until the sleep is set for the next.
    last_tick: Option<LastRun>,
}

/// What follows a late tick.
#[derive(Clone, Copy, Debug)]
enum Policy {
    Tokio(MissedTickBehavior),
    FixedRate(MissedRuns),
}

impl Scheduler {
    /// Ticks now, and then every `period`. With a zero period, every tick is ready at once.
    pub fn interval(&self, period: Duration) -> Interval {
        self.interval_at(self.now(), period)
    }

    /// Ticks at `first`, and then every `period`.
    pub fn interval_at(&self, first: Instant, period: Duration) -> Interval {
        let policy = Policy::FixedRate(MissedRuns::default());
        Interval { sleep: self.sleep_until(first), period, policy, last_tick: None }
    }
}

impl Interval {
    /// Sets what happens when a tick is asked for after its time. The default is
    /// [`MissedRuns::Burst`].
    pub fn missed_runs(mut self, missed_runs: MissedRuns) -> Self {
        self.policy = Policy::FixedRate(missed_runs);
        self
    }

    /// Has late ticks treated as tokio treats them, in place of [`missed_runs`](Self::missed_runs).
    pub fn set_missed_tick_behavior(&mut self, behavior: MissedTickBehavior) {
        self.policy = Policy::Tokio(behavior);
    }

    /// The behaviour that was set, or the namesake of the [`MissedRuns`] that was.
    pub fn missed_tick_behavior(&self) -> MissedTickBehavior {
        match self.policy {
            Policy::Tokio(behavior) => behavior,
            Policy::FixedRate(missed_runs) => MissedTickBehavior::nearest_to(missed_runs),
        }
    }

    /// Waits for the next tick, and returns its deadline.
    ///
    /// Cancel-safe: if this future is dropped, no tick is lost.
    pub async fn tick(&mut self) -> Instant {
        poll_fn(|context| self.poll_tick(context)).await
    }

    /// Polls for the next tick.
    pub fn poll_tick(&mut self, context: &mut Context<'_>) -> Poll<Instant> {
        if self.last_tick.is_some() {
            self.reset_at(self.deadline());
        }
        ready!(Pin::new(&mut self.sleep).poll(context));
        let scheduled = self.sleep.deadline();
        self.last_tick = Some(LastRun { scheduled, started: self.now() });
        Poll::Ready(scheduled)
    }

    /// The deadline of the next tick, if that were asked for now.
    pub fn deadline(&self) -> Instant {
        match (self.last_tick, self.policy) {
            (None, _) => self.sleep.deadline(),
            (Some(last), Policy::Tokio(behavior)) => behavior.next(last, self.period),
            (Some(last), Policy::FixedRate(missed_runs)) => {
                missed_runs.next(last, self.period, self.now()).deadline
            }
        }
    }

    /// Moves the next tick to one period from now, and counts from there.
    pub fn reset(&mut self) {
        self.reset_after(self.period);
    }

    /// Makes the next tick due now, and counts from there.
    pub fn reset_immediately(&mut self) {
        self.reset_at(self.now());
    }

    /// Moves the next tick to `delay` from now, and counts from there.
    pub fn reset_after(&mut self, delay: Duration) {
        self.reset_at(saturating_add(self.now(), delay));
    }

    /// Moves the next tick to `deadline`, which may be std's instant or tokio's, and counts from there.
    pub fn reset_at(&mut self, deadline: impl Into<Instant>) {
        self.sleep.reset_at(deadline.into());
        self.last_tick = None;
    }

    /// The time between two ticks.
    pub fn period(&self) -> Duration {
        self.period
    }

    fn now(&self) -> Instant {
        self.sleep.clock().now()
    }
}

#[cfg(feature = "stream")]
impl futures_core::Stream for Interval {
    type Item = Instant;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Instant>> {
        self.get_mut().poll_tick(context).map(Some)
    }
}
