use crate::clock::saturating_add;
use crate::state::Precision;
use crate::trigger::ON_TIME;
use std::time::{Duration, Instant};

/// What an [`Interval`](crate::Interval) does after a tick that was over 5 ms late, as in tokio. With
/// a period under a millisecond, which tokio cannot keep, a tick is late after one period. The late
/// tick itself is always given, which sets this apart from a task's [`MissedRuns`](crate::MissedRuns).
///
/// With a period of 10 ms, if the tick due at 20 is asked for at 45, the ticks come at:
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MissedTickBehavior {
    /// 45, 45, 45, 50, 60: every tick is given.
    #[default]
    Burst,
    /// 45, 55, 65: the period counts from the late tick.
    Delay,
    /// 45, 50, 60: the other missed ticks are left out.
    Skip,
}

impl MissedTickBehavior {
    /// The deadline of the tick that follows one which was due at `scheduled`, and is given `now`.
    pub(super) fn next(
        self,
        scheduled: Instant,
        now: impl FnOnce() -> Instant,
        period: Duration,
    ) -> Instant {
        let started = if self == Self::Burst { scheduled } else { now() };
        let lateness = started.saturating_duration_since(scheduled);
        let is_late = lateness > if period < Precision::SHORT { period } else { ON_TIME };
        match self {
            Self::Delay if is_late => saturating_add(started, period),
            Self::Skip if is_late && !period.is_zero() => {
                let into_period = lateness.as_nanos() % period.as_nanos();
                let into_period = Duration::from_nanos(into_period.try_into().unwrap_or(u64::MAX));
                saturating_add(started, period - into_period)
            }
            _ => saturating_add(scheduled, period),
        }
    }
}
