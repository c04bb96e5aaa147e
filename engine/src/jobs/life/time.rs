//! The time that a record is changed at. All of a record's times are on one wall clock: the engine's, or
//! the database's.

use crate::clock::saturating_add;
use crate::trigger::later;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

/// The present, and what is known of the time before it.
#[derive(Clone, Copy)]
pub(in crate::jobs) struct Present {
    pub(in crate::jobs) now: SystemTime,
    /// The instant that stands for `now` when a trigger is asked.
    pub(in crate::jobs) instant: Instant,
    /// One run makes up for all that were due before this, because nobody could run them.
    pub(in crate::jobs) down_until: SystemTime,
    /// The end of the last outage, suspend or stall.
    pub(in crate::jobs) woke_at: SystemTime,
    /// By how much the clock has just been seen to go back.
    pub(in crate::jobs) put_back: Duration,
    /// The latest time that this process has seen the clock show.
    pub(in crate::jobs) peak: SystemTime,
}

impl Present {
    /// With no break before it.
    pub(in crate::jobs) fn new(now: SystemTime, instant: Instant) -> Self {
        Self {
            now,
            instant,
            down_until: UNIX_EPOCH,
            woke_at: UNIX_EPOCH,
            put_back: Duration::ZERO,
            peak: now,
        }
    }

    /// For a clock that is not the engine's.
    pub(in crate::jobs) fn on_another_clock(now: SystemTime) -> Self {
        /// Any instant can stand for the present. This one has room before it on every system.
        const AHEAD: Duration = Duration::from_secs(100 * 365 * 86_400);
        Self::new(now, Instant::now() + AHEAD)
    }

    pub(in crate::jobs) fn instant_of(self, time: SystemTime) -> Instant {
        match time.duration_since(self.now) {
            Ok(ahead) => saturating_add(self.instant, ahead),
            Err(behind) => self.instant.checked_sub(behind.duration()).unwrap_or(self.instant),
        }
    }

    pub(in crate::jobs) fn time_of(self, instant: Instant) -> SystemTime {
        match instant.checked_duration_since(self.instant) {
            Some(ahead) => later(self.now, ahead),
            None => before(self.now, self.instant - instant),
        }
    }
}

/// Zero if `earlier` is not.
pub(in crate::jobs) fn between(earlier: SystemTime, time: SystemTime) -> Duration {
    time.duration_since(earlier).unwrap_or_default()
}

pub(in crate::jobs) fn before(time: SystemTime, span: Duration) -> SystemTime {
    time.checked_sub(span).unwrap_or(UNIX_EPOCH)
}
