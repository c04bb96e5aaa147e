//! The database's clock, as far as a replica knows it. The replica's own wall clock plays no part.

use crate::trigger::later;
use std::time::{Duration, Instant, SystemTime};

/// Bounds on what the database's clock showed at one instant.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub(super) instant: Instant,
    /// Deadlines go by this, so that no run is early.
    pub(super) earliest: SystemTime,
    /// Leases count from this, so that none ends sooner in the database than here.
    pub(super) latest: SystemTime,
}

impl Reading {
    /// From a call that was `sent`, read `time`, and has just returned.
    pub(super) fn new(time: SystemTime, sent: Instant) -> Self {
        let instant = Instant::now();
        Self { instant, earliest: time, latest: later(time, instant - sent) }
    }

    pub(super) fn now(self) -> Self {
        self.at(Instant::now())
    }

    /// Narrows this with an older reading, unless they disagree because a clock drifted or was set.
    pub(super) fn narrowed_by(self, older: Self) -> Self {
        let older = older.at(self.instant);
        let (earliest, latest) = (self.earliest.max(older.earliest), self.latest.min(older.latest));
        if earliest <= latest { Self { earliest, latest, ..self } } else { self }
    }

    pub(super) fn instant_of(self, time: SystemTime) -> Instant {
        /// As good as never, and within every system's range.
        const FAR: Duration = Duration::from_secs(100 * 365 * 86_400);
        match time.duration_since(self.earliest) {
            Ok(ahead) => self.instant + ahead.min(FAR),
            Err(behind) => self.instant.checked_sub(behind.duration()).unwrap_or(self.instant),
        }
    }

    fn at(self, instant: Instant) -> Self {
        let passed = instant - self.instant;
        Self { instant, earliest: later(self.earliest, passed), latest: later(self.latest, passed) }
    }
}

/// What a replica knows of time when it decides about its jobs.
#[derive(Clone, Copy)]
pub(super) struct Present {
    pub(super) now: Reading,
    /// Since when it has been in touch with the database without a break.
    pub(super) connected: Reading,
    pub(super) lease: Duration,
}

/// Zero if `earlier` is not.
pub(super) fn between(earlier: SystemTime, time: SystemTime) -> Duration {
    time.duration_since(earlier).unwrap_or_default()
}

pub(super) fn before(time: SystemTime, span: Duration) -> SystemTime {
    time.checked_sub(span).unwrap_or(SystemTime::UNIX_EPOCH)
}
