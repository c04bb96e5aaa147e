use crate::api;
use std::fmt;
use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::time::{Duration, Instant as StdInstant};

/// A point in time, on the clock of the [current](crate::Scheduler::current) scheduler.
///
/// It wraps std's `Instant` and has the methods of tokio's. Unlike std's, [`now`](Self::now) and
/// [`elapsed`](Self::elapsed) are right in virtual time and on tokio's paused clock too. It converts
/// to and from both with `into`, and whatever takes an instant in this crate takes any of the three.
///
/// ```
/// use shardwheel::time::{self, Duration, Instant};
/// use std::time::SystemTime;
///
/// let engine = shardwheel::Engine::builder().build_virtual(SystemTime::UNIX_EPOCH)?;
/// engine.block_on(async {
///     let (start, hour) = (Instant::now(), Duration::from_secs(3600));
///     time::sleep_until(start + hour).await;
///     assert_eq!(start.elapsed(), hour);
/// });
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(StdInstant);

impl Instant {
    /// The present.
    #[inline]
    pub fn now() -> Self {
        Self(api::now())
    }

    /// The same point in time as std's `instant`.
    #[inline]
    pub fn from_std(instant: StdInstant) -> Self {
        Self(instant)
    }

    /// The same point in time, as std's type.
    #[inline]
    pub fn into_std(self) -> StdInstant {
        self.0
    }

    /// The time from `earlier` to this, or zero if that is later.
    pub fn duration_since(&self, earlier: Self) -> Duration {
        self.saturating_duration_since(earlier)
    }

    /// The time from `earlier` to this, or `None` if that is later.
    pub fn checked_duration_since(&self, earlier: Self) -> Option<Duration> {
        self.0.checked_duration_since(earlier.0)
    }

    /// The time from `earlier` to this, or zero if that is later.
    #[inline]
    pub fn saturating_duration_since(&self, earlier: Self) -> Duration {
        self.0.saturating_duration_since(earlier.0)
    }

    /// The time from this to the present, or zero if this is later.
    #[inline]
    pub fn elapsed(&self) -> Duration {
        Self::now() - *self
    }

    /// `duration` later, or `None` if the system cannot represent that.
    pub fn checked_add(&self, duration: Duration) -> Option<Self> {
        self.0.checked_add(duration).map(Self)
    }

    /// `duration` earlier, or `None` if the system cannot represent that.
    pub fn checked_sub(&self, duration: Duration) -> Option<Self> {
        self.0.checked_sub(duration).map(Self)
    }
}

impl From<StdInstant> for Instant {
    #[inline]
    fn from(instant: StdInstant) -> Self {
        Self(instant)
    }
}

impl From<Instant> for StdInstant {
    #[inline]
    fn from(instant: Instant) -> Self {
        instant.0
    }
}

#[cfg(feature = "tokio")]
impl From<tokio::time::Instant> for Instant {
    #[inline]
    fn from(instant: tokio::time::Instant) -> Self {
        Self(instant.into_std())
    }
}

#[cfg(feature = "tokio")]
impl From<Instant> for tokio::time::Instant {
    #[inline]
    fn from(instant: Instant) -> Self {
        Self::from_std(instant.0)
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration)
    }
}

impl AddAssign<Duration> for Instant {
    #[track_caller]
    fn add_assign(&mut self, duration: Duration) {
        self.0 += duration;
    }
}

impl Sub for Instant {
    type Output = Duration;

    #[inline]
    fn sub(self, earlier: Self) -> Duration {
        self.saturating_duration_since(earlier)
    }
}

impl Sub<Duration> for Instant {
    type Output = Self;

    #[track_caller]
    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration)
    }
}

impl SubAssign<Duration> for Instant {
    #[track_caller]
    fn sub_assign(&mut self, duration: Duration) {
        self.0 -= duration;
    }
}

impl fmt::Debug for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
