//! The triggers that wrap another.

use super::{Due, Trigger, TriggerContext};
use crate::schedule_error::ScheduleErrorKind;
use std::hash::{BuildHasher, RandomState};
use std::mem;
use std::time::{Duration, SystemTime};

/// The methods of [`Trigger`] that a wrapper leaves to its `inner`.
macro_rules! forward_to_inner {
    () => {
        fn validate(&self) -> Result<(), ScheduleErrorKind> {
            self.inner.validate()
        }

        fn stops_on_panic(&self) -> bool {
            self.inner.stops_on_panic()
        }

        fn runs_unpinned(&self) -> bool {
            self.inner.runs_unpinned()
        }
    };
}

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

    forward_to_inner!();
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
        self.inner.next(context).filter(|&due| context.wall_time_of(due) <= self.end)
    }

    forward_to_inner!();
}

/// Made by [`Trigger::jitter`].
#[derive(Clone, Debug)]
pub struct Jitter<T> {
    inner: T,
    max: Duration,
    /// Seeded at the first use, so that clones do not share their delays.
    random: Option<SplitMix64>,
    /// The inner trigger's latest answer, and how much it was delayed.
    latest: Option<(Due, Duration)>,
    /// The same for the last run. It is needed again if `latest` is replaced before it has run.
    last_run: Option<(Due, Duration)>,
    /// The task's runs at the latest answer.
    runs: u64,
}

impl<T> Jitter<T> {
    pub(crate) fn new(inner: T, max: Duration) -> Self {
        Self { inner, max, random: None, latest: None, last_run: None, runs: 0 }
    }

    /// Makes the delays the same on every run of the program, as a test needs.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { random: Some(SplitMix64(seed)), ..self }
    }

    /// In whole microseconds, as the engine's deadlines are.
    fn random_delay(&mut self) -> Duration {
        let random = self.random.get_or_insert_with(|| SplitMix64(RandomState::new().hash_one(())));
        let max = u64::try_from(self.max.as_micros()).unwrap_or(u64::MAX);
        Duration::from_micros(random.next() % max.saturating_add(1))
    }
}

impl<T: Trigger> Trigger for Jitter<T> {
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        let undo = |answer: Option<(Due, Duration)>| {
            answer.and_then(|(asked, delay)| context.without_delay(asked, delay))
        };
        if undo(self.latest).is_some() {
            self.last_run = self.latest;
        }
        let asked = self.inner.next(&undo(self.last_run).unwrap_or(*context))?;

        let mut delay = self.random_delay();
        let follows_a_run = mem::replace(&mut self.runs, context.runs()) < context.runs();
        if let Some(time) = asked.wall_time().filter(|_| follows_a_run) {
            // That run's delay may have carried it past this answer. The wait has to count as delay
            // too, or the inner trigger would take it for an overrun and leave out a match.
            let waited = context.wall_now().duration_since(time).unwrap_or_default();
            delay = delay.max(waited).min(self.max);
        }
        self.latest = Some((asked, delay));
        Some(asked.delayed_by(delay))
    }

    forward_to_inner!();
}

/// Steele, Lea and Flood's generator. Unlike std's hashers, it is the same in every release of Rust.
#[derive(Clone, Debug)]
struct SplitMix64(u64);

impl SplitMix64 {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }
}
