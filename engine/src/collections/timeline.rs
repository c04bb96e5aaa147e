//! From instants to the wheel's time and back, without a clock and without rounding.

use crate::wheel::Time;
use std::iter;
use std::time::{Duration, Instant};

/// Some 570 years, whose nanoseconds fit into a [`Time`].
const SPAN: Duration = Duration::from_secs(18_000_000_000);

/// Counts nanoseconds from an origin.
#[derive(Clone, Copy)]
pub(super) struct TimeScale {
    origin: Instant,
}

/// Where an instant lies that has no [`Time`].
pub(super) enum Outside {
    Before,
    After,
}

impl TimeScale {
    /// A timeline with `instant` in its middle, or as near to that as the platform's instants go back.
    pub(super) fn around(instant: Instant) -> Self {
        let mut leads = iter::successors(Some(SPAN / 2), |&lead| Some(lead / 2));
        Self { origin: leads.find_map(|lead| instant.checked_sub(lead)).unwrap_or(instant) }
    }

    #[inline]
    pub(super) fn time(&self, instant: Instant) -> Result<Time, Outside> {
        match instant.checked_duration_since(self.origin) {
            Some(since) if since.as_secs() < SPAN.as_secs() => Ok(Time(since.as_nanos() as u64)),
            Some(_) => Err(Outside::After),
            None => Err(Outside::Before),
        }
    }

    #[inline]
    pub(super) fn instant(self, time: Time) -> Instant {
        self.origin + Duration::from_nanos(time.0)
    }
}
