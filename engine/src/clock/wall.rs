//! Deadlines on the wall clock, and how that clock lies against the monotonic one.

use super::{Moment, saturating_add};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

/// A wall-clock deadline in one word: nanoseconds since 1970, saturating at "never" in 2554.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WallTime(pub(crate) u64);

impl From<SystemTime> for WallTime {
    fn from(time: SystemTime) -> Self {
        let since_epoch = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        Self(since_epoch.as_nanos().try_into().unwrap_or(u64::MAX))
    }
}

/// Milliseconds from the monotonic clock to the wall clock. Only a step or a suspend changes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Skew(pub(crate) i64);

impl Skew {
    /// The least step back that can make a trigger choose another time. cronie counts in minutes too.
    pub(crate) const LEAST_CORRECTION: Duration = Duration::from_secs(60);

    /// How far the wall clock has been put back, if the skew has gone from `earlier` to this.
    pub(crate) fn put_back_since(self, earlier: Self) -> Duration {
        Duration::from_millis(earlier.0.saturating_sub(self.0).try_into().unwrap_or(0))
    }
}

/// Both clocks, the wall clock read first: a pause in between makes an estimate late, never early.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    pub(crate) wall: SystemTime,
    pub(crate) now: Instant,
}

impl Reading {
    pub(crate) fn has_reached(self, target: WallTime) -> bool {
        self.until(target).is_zero()
    }

    /// When the wall clock will show `target`, if nobody steps it. `round` rounds up.
    pub(crate) fn estimate(
        self,
        target: WallTime,
        round: impl FnOnce(Instant) -> Moment,
    ) -> Moment {
        match self.until(target) {
            Duration::ZERO => {
                let overdue = WallTime::from(self.wall).0.saturating_sub(target.0);
                Moment::floor(self.now).before(Duration::from_nanos(overdue))
            }
            left => round(saturating_add(self.now, left)),
        }
    }

    pub(crate) fn skew(self) -> Skew {
        let wall = WallTime::from(self.wall).0 / 1_000_000;
        Skew(wall as i64 - (Moment::floor(self.now).micros() / 1_000) as i64)
    }

    pub(crate) fn until(self, target: WallTime) -> Duration {
        if target.0 == u64::MAX {
            return Duration::MAX;
        }
        let target = UNIX_EPOCH + Duration::from_nanos(target.0);
        target.duration_since(self.wall).unwrap_or_default()
    }
}
