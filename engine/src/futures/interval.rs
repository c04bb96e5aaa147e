use super::ticks::Ticks;
use crate::api::{Due, FixedRate, MissedRuns, Plan, Scheduler};
use std::future::poll_fn;
use std::task::{Context, Poll};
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
pub struct Interval(Ticks<FixedRate>);

impl Scheduler {
    /// Ticks now, and then every `period`. With a zero period, every tick is ready at once.
    pub fn interval(&self, period: Duration) -> Interval {
        self.interval_at(self.now(), period)
    }

    /// Ticks at `first`, and then every `period`.
    pub fn interval_at(&self, first: Instant, period: Duration) -> Interval {
        let plan = Plan::new(FixedRate::new(Duration::ZERO, period));
        Interval(Ticks::new(self, plan, Due::at(first)))
    }
}

impl Interval {
    /// Sets what happens when a tick is asked for after its time. The default is
    /// [`MissedRuns::Burst`].
    pub fn missed_runs(mut self, missed_runs: MissedRuns) -> Self {
        self.0.plan.trigger = self.0.plan.trigger.missed_runs(missed_runs);
        self
    }

    /// Waits for the next tick, and returns its deadline.
    ///
    /// Cancel-safe: if this future is dropped, no tick is lost.
    pub async fn tick(&mut self) -> Instant {
        poll_fn(|context| self.poll_tick(context)).await
    }

    /// Polls for the next tick.
    pub fn poll_tick(&mut self, context: &mut Context<'_>) -> Poll<Instant> {
        self.0.poll_tick(context).map(|tick| tick.expect("a fixed rate never ends"))
    }

    /// Moves the next tick to one period from now, and counts from there.
    pub fn reset(&mut self) {
        self.0.postpone(self.period());
    }

    /// The time between two ticks.
    pub fn period(&self) -> Duration {
        self.0.plan.trigger.period()
    }
}

#[cfg(feature = "stream")]
impl futures_core::Stream for Interval {
    type Item = Instant;

    fn poll_next(
        self: std::pin::Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Instant>> {
        self.get_mut().poll_tick(context).map(Some)
    }
}
