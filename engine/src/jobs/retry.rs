use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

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
}

impl Retry {
    /// Pauses for `first_pause` after the first attempt, and twice as long after each further one.
    ///
    /// `attempts_in_all` includes the first, which is always made. In a store, an attempt that was
    /// given up in a stop or lost with its replica does not count.
    pub fn exponential(first_pause: Duration, attempts_in_all: u32) -> Self {
        let max_pause = first_pause.max(Duration::from_secs(3600));
        Self { first_pause, max_pause, attempts: attempts_in_all, has_jitter: false }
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

    /// `None` if `attempt` was the last.
    pub(super) fn pause_after(&self, attempt: u32) -> Option<Duration> {
        // So many doublings take a nanosecond past the longest `Duration`.
        let doublings = 1..attempt.min(100);
        let pause = doublings.fold(self.first_pause, |pause, _| pause.saturating_mul(2));
        let pause = pause.min(self.max_pause);
        let thousandths = if self.has_jitter { RandomState::new().hash_one(()) % 500 } else { 0 };
        (attempt < self.attempts).then(|| pause - pause / 1000 * thousandths as u32)
    }
}
