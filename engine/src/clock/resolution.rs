//! Rounding deadlines up, so that neighbours share a wake-up.

use super::{Clock, Deadline, Moment, WallTime};
use std::time::Duration;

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
        self.round_either(deadline.into(), clock).at
    }

    /// The same for any deadline. One on the wall clock is rounded on that clock, so that it stays
    /// rounded when it is estimated anew.
    #[inline]
    pub(crate) fn round_either(self, deadline: Deadline, clock: &Clock) -> Deadline {
        if self == Self::FINEST { deadline } else { self.round_coarsely(deadline, clock) }
    }

    fn round_coarsely(self, deadline: Deadline, clock: &Clock) -> Deadline {
        match deadline.wall {
            _ if clock.has_passed(deadline.at) => deadline,
            None => {
                let origin = clock.origin().micros();
                let rounded = deadline.at.micros().saturating_sub(origin).next_multiple_of(self.0);
                Moment::from_micros(origin + rounded).into()
            }
            Some(WallTime(nanos)) => {
                let step = self.0.saturating_mul(1_000);
                let rounded = nanos.checked_next_multiple_of(step).unwrap_or(u64::MAX);
                let at = deadline.at.after(Duration::from_nanos(rounded - nanos));
                Deadline { at, wall: Some(WallTime(rounded)) }
            }
        }
    }
}
