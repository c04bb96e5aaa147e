use super::instant::Instant;
use super::missed_ticks::MissedTickBehavior;
use super::sleep::{Purpose, Setting, Sleep, Source};
use crate::api::Scheduler;
use crate::clock::saturating_add;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant as StdInstant};

/// Ticks at a fixed rate. Made by [`interval`](super::interval()) and [`Scheduler::interval`]. With the
/// `stream` feature, a `Stream`.
///
/// ```
/// use shardwheel::time::{self, Duration};
///
/// # futures_executor::block_on(async {
/// let period = Duration::from_millis(2);
/// let mut interval = time::interval(period);
/// let first = interval.tick().await;
/// assert_eq!(interval.tick().await, first + period);
/// # });
/// ```
#[derive(Debug)]
#[must_use = "an interval does nothing unless awaited"]
pub struct Interval {
    sleep: Sleep,
    period: Duration,
    behavior: MissedTickBehavior,
}

impl Scheduler {
    /// Ticks now, and then every `period`. With a zero period, every tick is due at once.
    pub fn interval(&self, period: Duration) -> Interval {
        Interval::starting_now(Source::Named(self), period)
    }

    /// Ticks at `first`, and then every `period`.
    pub fn interval_at(&self, first: impl Into<StdInstant>, period: Duration) -> Interval {
        Interval::starting_at(Source::Named(self), first.into(), period)
    }
}

impl Interval {
    pub(super) fn starting_at(source: Source<'_>, first: StdInstant, period: Duration) -> Self {
        Self::new(source, Setting::AtWithLength(first, period), period)
    }

    pub(super) fn starting_now(source: Source<'_>, period: Duration) -> Self {
        Self::new(source, Setting::Now(source.now()), period)
    }

    fn new(source: Source<'_>, first: Setting, period: Duration) -> Self {
        let sleep = source.make_out_of_line(first, Purpose::Sleep);
        Self { sleep, period, behavior: MissedTickBehavior::default() }
    }

    /// Sets what follows a late tick. The default is [`MissedTickBehavior::Burst`].
    pub fn set_missed_tick_behavior(&mut self, behavior: MissedTickBehavior) {
        self.behavior = behavior;
    }

    /// What follows a late tick.
    pub fn missed_tick_behavior(&self) -> MissedTickBehavior {
        self.behavior
    }

    /// Waits for the next tick, and returns its deadline.
    ///
    /// Cancel-safe: if this future is dropped, no tick is lost.
    pub async fn tick(&mut self) -> Instant {
        poll_fn(|context| self.poll_tick(context)).await
    }

    /// Polls for the next tick.
    pub fn poll_tick(&mut self, context: &mut Context<'_>) -> Poll<Instant> {
        ready!(Pin::new(&mut self.sleep).poll(context));
        let scheduled = self.sleep.deadline();
        let next = self.behavior.next(scheduled.into(), || self.sleep.now(), self.period);
        self.reset_at(next);
        Poll::Ready(scheduled)
    }

    /// The deadline of the next tick.
    pub fn deadline(&self) -> Instant {
        self.sleep.deadline()
    }

    /// Moves the next tick to one period from now, and counts from there.
    pub fn reset(&mut self) {
        self.reset_after(self.period);
    }

    /// Makes the next tick due now, and counts from there.
    pub fn reset_immediately(&mut self) {
        self.sleep.reset_after(Duration::ZERO);
    }

    /// Moves the next tick to `delay` from now, and counts from there.
    pub fn reset_after(&mut self, delay: Duration) {
        self.reset_at(saturating_add(self.sleep.now(), delay));
    }

    /// Moves the next tick to `deadline`, and counts from there.
    pub fn reset_at(&mut self, deadline: impl Into<StdInstant>) {
        self.sleep.set(Setting::AtWithLength(deadline.into(), self.period));
    }

    /// The time between two ticks.
    pub fn period(&self) -> Duration {
        self.period
    }
}

#[cfg(feature = "stream")]
impl futures_core::Stream for Interval {
    type Item = Instant;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Instant>> {
        self.get_mut().poll_tick(context).map(Some)
    }
}
