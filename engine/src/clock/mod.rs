//! Time: where it comes from, and how a caller's deadline becomes a [`Moment`].

mod cached;
mod moment;
mod resolution;
mod simulated;
mod wall;

pub(crate) use moment::{Moment, saturating_add};
pub(crate) use resolution::Resolution;
pub(crate) use simulated::Simulated;
pub(crate) use wall::{Reading, Skew, WallTime};

use std::time::{Duration, Instant, SystemTime};

/// From this delay on, timers use the [`cached`] clock, whose margin is then at most 0.2% of the delay. A
/// lower limit would make short timers cheaper, and less punctual.
const LONG_DELAY: Duration = Duration::from_millis(5);

pub(crate) enum Clock {
    /// Reads `Instant` every time.
    Exact,
    /// Counts long delays from a recent reading. Firing still reads `Instant`.
    Cached,
    /// Boxed, so that telling the real clocks from it is one comparison.
    Simulated(Box<Simulated>),
}

impl Clock {
    /// The cheapest real clock that this processor allows.
    pub(crate) fn cached() -> Self {
        if cached::is_usable() { Self::Cached } else { Self::Exact }
    }

    #[inline]
    pub(crate) fn now(&self) -> Instant {
        match self {
            Self::Simulated(clock) => clock.now(),
            _ => Instant::now(),
        }
    }

    #[inline]
    pub(crate) fn is_simulated(&self) -> bool {
        matches!(self, Self::Simulated(_))
    }

    pub(crate) fn wall_now(&self) -> SystemTime {
        match self {
            Self::Simulated(clock) => clock.wall_now(),
            _ => SystemTime::now(),
        }
    }

    pub(crate) fn read(&self) -> Reading {
        let wall = self.wall_now();
        Reading { wall, now: self.now() - self.offset() }
    }

    /// What the steps of a resolution count from. A test must get the same ones every time.
    fn origin(&self) -> Moment {
        match self {
            Self::Simulated(clock) => clock.start(),
            _ => Moment::ZERO,
        }
    }

    /// When `moment` comes on this clock.
    pub(crate) fn instant(&self, moment: Moment) -> Instant {
        moment.instant() + self.offset()
    }

    /// How long after its own instant a moment comes. Not zero only on a clock that follows another.
    fn offset(&self) -> Duration {
        match self {
            Self::Simulated(clock) => clock.offset(),
            _ => Duration::ZERO,
        }
    }

    /// Tells whoever moves a simulated clock that the shard's wake time has been lowered.
    pub(crate) fn notify_earlier(&self) {
        if let Self::Simulated(clock) = self {
            clock.notify_earlier();
        }
    }

    /// The latest moment that has passed.
    #[inline]
    pub(crate) fn moment(&self) -> Moment {
        match self {
            Self::Simulated(clock) => Moment::floor(clock.now() - clock.offset()),
            _ => Moment::floor(Instant::now()),
        }
    }

    /// A moment that has passed, perhaps some microseconds ago.
    #[inline]
    pub(crate) fn recent_moment(&self) -> Moment {
        if matches!(self, Self::Cached) { cached::lower_bound() } else { self.moment() }
    }

    #[inline]
    pub(crate) fn has_passed(&self, deadline: Moment) -> bool {
        !self.is_surely_ahead(deadline) && deadline <= self.moment()
    }

    /// The deadline that lies `delay` ahead.
    #[inline]
    pub(crate) fn after(&self, delay: Duration) -> Moment {
        if matches!(self, Self::Cached) && delay >= LONG_DELAY {
            cached::upper_bound().after(delay)
        } else {
            self.exactly_after(delay)
        }
    }

    fn exactly_after(&self, delay: Duration) -> Moment {
        if delay.is_zero() {
            self.moment()
        } else {
            self.now().checked_add(delay).map_or(Moment::NEVER, |deadline| self.round_up(deadline))
        }
    }

    /// The deadline for `instant`, which is now if that has passed.
    ///
    /// A deadline in the past would go ahead of the tasks that are due, and a stream of such
    /// deadlines would keep those from ever starting.
    #[inline]
    pub(crate) fn at(&self, instant: Instant) -> Moment {
        self.not_before_now(self.round_up(instant))
    }

    /// The deadline for the next run of a repeating task, which may be catching up.
    pub(crate) fn next_run_at(&self, instant: Instant) -> Moment {
        match self {
            // Catching up takes no virtual time, and `advance` must see which runs were due by its end.
            Self::Simulated(clock) => clock.deadline(instant),
            _ => self.at(instant),
        }
    }

    /// When the wall clock will show `target`, if nobody steps it. That is now if it has already.
    pub(crate) fn at_wall(&self, target: WallTime) -> Moment {
        let at = self.read().estimate(target, |instant| self.round_up(instant + self.offset()));
        self.not_before_now(at)
    }

    /// The first moment that is not before `instant`, which may have passed.
    #[inline]
    pub(crate) fn round_up(&self, instant: Instant) -> Moment {
        match self {
            Self::Simulated(clock) => clock.deadline(instant),
            _ => Moment::ceil(instant),
        }
    }

    #[inline]
    fn not_before_now(&self, deadline: Moment) -> Moment {
        if self.is_surely_ahead(deadline) { deadline } else { deadline.max(self.moment()) }
    }

    #[inline]
    fn is_surely_ahead(&self, deadline: Moment) -> bool {
        matches!(self, Self::Cached) && cached::upper_bound() < deadline
    }
}
