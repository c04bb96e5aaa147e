use super::life::{Attempt, between};
use crate::trigger::SplitMix64;
use std::time::{Duration, UNIX_EPOCH};

/// How often, and how soon, a job tries again after a failure. For [`JobBuilder::retry`].
///
/// Retries never shift the schedule: one that has not started when the next scheduled run is due is
/// given up.
///
/// ```
/// use shardwheel::Retry;
/// use std::time::Duration;
///
/// // Pauses of up to 1, 2, 4, 5 and 5 seconds.
/// let second = Duration::from_secs(1);
/// let retry = Retry::exponential(second, 6).max_pause(5 * second).jitter();
/// ```
///
/// [`JobBuilder::retry`]: super::JobBuilder::retry
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retry {
    first_pause: Duration,
    max_pause: Duration,
    attempts: u32,
    has_jitter: bool,
    seed: Option<u64>,
}

impl Retry {
    /// Pauses for `first_pause` after the first attempt, and twice as long after each further one.
    ///
    /// `attempts_in_all` includes the first, which is always made. In a store, an attempt that was
    /// given up in a stop or lost with its replica does not count.
    pub fn exponential(first_pause: Duration, attempts_in_all: u32) -> Self {
        let max_pause = first_pause.max(Duration::from_secs(3600));
        Self { first_pause, max_pause, attempts: attempts_in_all, has_jitter: false, seed: None }
    }

    /// Caps the pauses. The default is an hour, or the first pause if that is longer.
    #[must_use]
    pub fn max_pause(self, max_pause: Duration) -> Self {
        Self { max_pause, ..self }
    }

    /// Shortens each pause at random by up to half, so that jobs that fail together do not come back
    /// together.
    #[must_use]
    pub fn jitter(self) -> Self {
        Self { has_jitter: true, ..self }
    }

    /// Makes the [jitter](Self::jitter) the same on every run of the program, as a test needs.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// `None` if the attempt that has `failed` was the last.
    pub(super) fn pause_after(&self, failed: Attempt) -> Option<Duration> {
        let attempt = failed.failures.saturating_add(1);
        // So many doublings take a nanosecond past the longest `Duration`.
        let doublings = 1..attempt.min(100);
        let pause = doublings.fold(self.first_pause, |pause, _| pause.saturating_mul(2));
        let pause = pause.min(self.max_pause);
        // Seeded by the attempt too, since any replica may have made it.
        let time = between(UNIX_EPOCH, failed.scheduled).as_nanos() as u64;
        let seeded =
            |seed| SplitMix64((SplitMix64(seed).next() ^ time).wrapping_add(attempt.into()));
        let draw = || self.seed.map_or_else(SplitMix64::unseeded, seeded).next();
        let thousandths = if self.has_jitter { draw() % 500 } else { 0 };
        (attempt < self.attempts).then(|| pause - pause / 1000 * thousandths as u32)
    }
}
