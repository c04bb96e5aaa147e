//! The triggers that wrap another.

use super::random::SplitMix64;
use super::text::Span;
use super::{Due, Trigger, TriggerContext};
use crate::schedule_error::ScheduleErrorKind;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Made by [`Trigger::take`].
#[derive(Clone, Debug)]
pub struct Take<T> {
    inner: T,
    limit: u64,
    /// The task's runs when this was first asked. A wrapper may have used another trigger for those.
    runs_before: Option<u64>,
}

impl<T> Take<T> {
    pub(crate) fn new(inner: T, limit: u64) -> Self {
        Self { inner, limit, runs_before: None }
    }
}

impl<T: Trigger> Trigger for Take<T> {
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        let runs = context.runs().saturating_sub(*self.runs_before.get_or_insert(context.runs()));
        if runs < self.limit { self.inner.next(context) } else { None }
    }

    fn text(&self) -> Option<String> {
        Some(format!("{}; take {}", self.inner.text()?, self.limit))
    }

    fn validate(&self) -> Result<(), ScheduleErrorKind> {
        self.inner.validate()
    }
}

/// Made by [`Trigger::until`].
#[derive(Clone, Debug)]
pub struct Until<T> {
    inner: T,
    end: SystemTime,
}

impl<T> Until<T> {
    pub(crate) fn new(inner: T, end: SystemTime) -> Self {
        Self { inner, end }
    }
}

impl<T: Trigger> Trigger for Until<T> {
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        context.end_at(self.end);
        let due = self.inner.next(context)?;
        let room = self.end.duration_since(context.wall_time_of(due.without_jitter()));
        room.inspect_err(|_| context.expire()).ok().map(|room| due.within(room))
    }

    fn text(&self) -> Option<String> {
        let end = self.end.duration_since(UNIX_EPOCH).unwrap_or_default();
        let fraction = Duration::new(0, end.subsec_nanos());
        let fraction = if fraction.is_zero() { String::new() } else { Span(fraction).to_string() };
        Some(format!("{}; until Unix time {}s{fraction}", self.inner.text()?, end.as_secs()))
    }

    fn validate(&self) -> Result<(), ScheduleErrorKind> {
        self.inner.validate()
    }
}

/// Made by [`Trigger::jitter`].
#[derive(Clone, Debug)]
pub struct Jitter<T> {
    inner: T,
    max: Duration,
    /// Seeded at the first use, so that clones do not share their delays.
    random: Option<SplitMix64>,
}

impl<T> Jitter<T> {
    pub(crate) fn new(inner: T, max: Duration) -> Self {
        Self { inner, max, random: None }
    }

    /// Makes the delays the same on every run of the program, as a test needs.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { random: Some(SplitMix64(seed)), ..self }
    }
}

impl<T: Trigger> Trigger for Jitter<T> {
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        let random = self.random.get_or_insert_with(SplitMix64::unseeded);
        let due = self.inner.next(context)?;
        // A probe must not change the delays that a seed gives.
        Some(due.with_jitter(self.max, if context.history.is_probe { 0 } else { random.next() }))
    }

    fn text(&self) -> Option<String> {
        let inner = self.inner.text()?;
        Some(if self.max.is_zero() { inner } else { format!("{inner}; jitter {}", Span(self.max)) })
    }

    fn validate(&self) -> Result<(), ScheduleErrorKind> {
        self.inner.validate()
    }
}

/// Made by [`Trigger::stop_on_panic`].
#[derive(Clone, Debug)]
pub struct StopOnPanic<T>(T);

impl<T> StopOnPanic<T> {
    pub(crate) fn new(inner: T) -> Self {
        Self(inner)
    }
}

impl<T: Trigger> Trigger for StopOnPanic<T> {
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        context.stop_on_panic();
        self.0.next(context)
    }

    fn validate(&self) -> Result<(), ScheduleErrorKind> {
        self.0.validate()
    }

    fn text(&self) -> Option<String> {
        Some(format!("{}; stop on panic", self.0.text()?))
    }
}
