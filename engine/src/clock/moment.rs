//! The engine's unit of time.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// One origin for the process, so that a moment means the same on every engine. It lies a day back,
/// so that deadlines from before the first engine keep their order.
static ORIGIN: LazyLock<Instant> = LazyLock::new(|| {
    let now = Instant::now();
    // On Windows no instant lies before the boot, so go back as far as there is room.
    (0..17).find_map(|halved| now.checked_sub(Duration::from_secs(86_400 >> halved))).unwrap_or(now)
});

/// A whole number of microseconds since the origin.
///
/// Deadlines round up to a moment and clock readings round down, so comparing the two never fires a
/// timer early. All arithmetic saturates at [`Moment::NEVER`], about 570 years out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(u64);

impl Moment {
    /// How many bits a moment takes in the state word.
    pub(crate) const BITS: u32 = 54;
    pub(crate) const UNIT: Duration = Duration::from_micros(1);
    /// Before every deadline: "at once".
    pub(crate) const ZERO: Self = Self(0);
    /// The last moment that a clock can reach.
    pub(crate) const LAST: Self = Self(Self::NEVER.0 - 1);
    pub(crate) const NEVER: Self = Self((1 << Self::BITS) - 1);

    #[inline]
    pub(crate) const fn from_micros(micros: u64) -> Self {
        if micros < Self::NEVER.0 { Self(micros) } else { Self::NEVER }
    }

    #[inline]
    pub(crate) const fn micros(self) -> u64 {
        self.0
    }

    /// The latest moment that is not after `instant`.
    #[inline]
    pub(crate) fn floor(instant: Instant) -> Self {
        let elapsed = instant.saturating_duration_since(*ORIGIN);
        Self::ZERO.plus(elapsed.as_secs(), elapsed.subsec_micros())
    }

    /// The earliest moment that is not before `instant`.
    #[inline]
    pub(crate) fn ceil(instant: Instant) -> Self {
        Self::ZERO.after(instant.saturating_duration_since(*ORIGIN))
    }

    /// The earliest moment that is at least `delay` after this one.
    #[inline]
    pub(crate) fn after(self, delay: Duration) -> Self {
        self.plus(delay.as_secs(), delay.subsec_nanos().div_ceil(1_000))
    }

    #[inline]
    pub(crate) fn before(self, lead: Duration) -> Self {
        Self(self.0.saturating_sub(Self::ZERO.after(lead).0))
    }

    /// Zero if `earlier` is not.
    #[inline]
    pub(crate) fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }

    /// The real time until this moment. `None` if it never comes.
    #[allow(dead_code, reason = "only a timerfd is set by it")]
    pub(crate) fn time_left(self) -> Option<Duration> {
        (self < Self::LAST).then(|| self.instant().saturating_duration_since(Instant::now()))
    }

    pub(crate) fn instant(self) -> Instant {
        *ORIGIN + Duration::from_micros(self.0)
    }

    #[inline]
    fn plus(self, seconds: u64, micros: u32) -> Self {
        // Any more seconds are past `NEVER` anyway, and this many cannot overflow.
        let seconds = seconds.min(1 << 40);
        Self::from_micros(self.0 + seconds * 1_000_000 + u64::from(micros))
    }
}

/// `instant + delay`, saturating at the instant that stands for "never".
pub(crate) fn saturating_add(instant: Instant, delay: Duration) -> Instant {
    let never = Moment::NEVER.instant();
    instant.checked_add(delay).map_or(never, |sum| sum.min(never))
}
