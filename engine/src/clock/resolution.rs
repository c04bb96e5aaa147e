//! Rounding deadlines up, so that neighbours share a wake-up.

use super::{Clock, Moment, WallTime};
use std::time::{Duration, Instant};

/// A step of at least a microsecond.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Resolution(u64);

impl Resolution {
    pub(crate) const FINEST: Self = Self(1);

    pub(crate) fn new(step: Duration) -> Self {
        Self::from_micros(Moment::ZERO.after(step).micros())
    }

    #[inline]
    pub(crate) fn from_micros(micros: u64) -> Self {
        Self(micros.max(1))
    }

    #[inline]
    pub(crate) fn micros(self) -> u64 {
        self.0
    }

    /// The next multiple of the step. A deadline that has passed does not wait for that.
    #[inline]
    pub(crate) fn round(self, deadline: Moment, clock: &Clock) -> Moment {
        if self == Self::FINEST { deadline } else { self.round_coarsely(deadline, clock) }
    }

    fn round_coarsely(self, deadline: Moment, clock: &Clock) -> Moment {
        if clock.has_passed(deadline) {
            return deadline;
        }
        let origin = clock.origin().micros();
        let rounded = deadline.micros().saturating_sub(origin).next_multiple_of(self.0);
        Moment::from_micros(origin + rounded)
    }

    /// Rounds an instant up, which the finest step leaves as it is.
    pub(crate) fn round_instant(self, deadline: Instant, clock: &Clock) -> Instant {
        match self {
            Self::FINEST => deadline,
            _ => clock.instant(self.round(clock.round_up(deadline), clock)),
        }
    }

    /// Rounds a time on the wall clock up, so that a deadline stays rounded when it is estimated anew.
    pub(crate) fn round_wall(self, time: WallTime, clock: &Clock) -> WallTime {
        if self == Self::FINEST || clock.read().has_reached(time) {
            return time;
        }
        let step = self.0.saturating_mul(1_000);
        WallTime(time.0.checked_next_multiple_of(step).unwrap_or(u64::MAX))
    }
}
