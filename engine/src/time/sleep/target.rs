//! What a sleep waits for: its deadline, and how exactly.

use crate::api::Scheduler;
use crate::clock::{Clock, Deadline, Moment, Resolution, WallTime};
use crate::state::Precision;
use crate::trigger::When;
use std::time::{Duration, Instant};

/// A `timeout_at` is short only if less than this is left. Otherwise one for a millisecond from now
/// would be, because its caller has read the clock before we do.
const SHORT_TIMEOUT: Duration = Duration::from_micros(900);

/// What a sleep is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Sleep,
    /// It is worse for it to beat a reply that came in time than to be a millisecond late.
    Timeout,
}

/// The deadline as the caller gave it. Unlike a [`When`], it keeps a sleep within a cache line.
#[derive(Clone, Copy)]
enum Asked {
    Delay,
    At(Instant),
    AtWall(WallTime),
}

pub(super) struct Target {
    /// The deadline, rounded up to the resolution. For a time on the wall clock, an estimate.
    moment: Moment,
    asked: Asked,
    resolution: Resolution,
    /// The precision that it has unless it is short.
    usual: Precision,
    is_short: bool,
}

impl Target {
    /// One that never comes.
    #[inline]
    pub(super) fn new(scheduler: &Scheduler, purpose: Purpose) -> Self {
        let usual = match (scheduler.precision, purpose) {
            (Precision::Adaptive, Purpose::Timeout) => Precision::Polled,
            (precision, _) => precision,
        };
        let (moment, resolution) = (Moment::NEVER, scheduler.resolution);
        Self { moment, asked: Asked::Delay, resolution, usual, is_short: false }
    }

    #[inline]
    pub(super) fn set_after(&mut self, delay: Duration, clock: &Clock) {
        self.moment = self.resolution.round(clock.after(delay), clock);
        (self.asked, self.is_short) = (Asked::Delay, delay < Precision::SHORT);
    }

    /// The same on a clock that may be a runtime's, which must be given the very instant.
    #[inline(always)]
    pub(super) fn set_after_instant(&mut self, now: Instant, delay: Duration, clock: &Clock) {
        let deadline = now.checked_add(delay).unwrap_or_else(|| Moment::NEVER.instant());
        self.set_with_length(When::At(deadline), delay, clock);
    }

    /// Its length is the time that is left.
    #[inline]
    pub(super) fn set(&mut self, when: When, clock: &Clock) {
        self.set_with_length(when, Duration::MAX, clock);
        let is_within = |limit| clock.has_passed(self.moment.before(limit - Moment::UNIT));
        self.is_short = match self.usual {
            Precision::Polled => is_within(SHORT_TIMEOUT) && !clock.has_passed(self.moment),
            Precision::Exact | Precision::Adaptive => is_within(Precision::SHORT),
        };
    }

    /// The same for a tick of an interval, whose length is its period however much of that is left.
    #[inline(always)]
    pub(super) fn set_with_length(&mut self, when: When, length: Duration, clock: &Clock) {
        let (moment, asked) = match when {
            When::At(instant) => (clock.round_up(instant), Asked::At(instant)),
            When::AtWall(time) => (clock.at_wall(time).at, Asked::AtWall(time.into())),
        };
        self.moment = self.resolution.round(moment, clock);
        (self.asked, self.is_short) = (asked, length < Precision::SHORT);
    }

    #[inline]
    pub(super) fn moment(&self) -> Moment {
        self.moment
    }

    #[inline]
    pub(super) fn precision(&self) -> Precision {
        if self.is_short { Precision::Exact } else { self.usual }
    }

    /// What to set an alarm for.
    #[inline]
    pub(super) fn deadline(&self, clock: &Clock) -> Deadline {
        match self.asked {
            Asked::AtWall(time) => self.resolution.round_either(clock.at_wall_time(time), clock),
            _ => self.moment.into(),
        }
    }

    /// The deadline, as the user is told it.
    pub(super) fn instant(&self, clock: &Clock) -> Instant {
        match self.asked {
            Asked::At(instant) => instant,
            Asked::AtWall(time) => clock.instant(clock.at_wall_time(time).at),
            Asked::Delay => clock.instant(self.moment),
        }
    }

    /// The instant at which another timer would end for it. `None` for a time on the wall clock.
    #[cfg(feature = "tokio")]
    pub(super) fn rounded_instant(&self, clock: &Clock) -> Option<Instant> {
        match self.asked {
            Asked::AtWall(_) => None,
            Asked::At(instant) if self.resolution == Resolution::FINEST => Some(instant),
            _ => Some(clock.instant(self.moment)),
        }
    }

    #[inline(always)]
    pub(super) fn has_passed(&self, clock: &Clock) -> bool {
        match self.asked {
            Asked::AtWall(time) => clock.read().has_reached(time),
            // Within the microsecond that the deadline was rounded by, ask the instant itself.
            Asked::At(instant) => {
                clock.has_passed(self.moment.before(Moment::UNIT)) && instant <= clock.now()
            }
            Asked::Delay => clock.has_passed(self.moment),
        }
    }

    /// Whether the first poll can spare itself a look at the clock, because a long delay has seldom
    /// passed by then. If it has, the alarm fires at once.
    #[inline]
    pub(super) fn is_probably_ahead(&self, clock: &Clock) -> bool {
        matches!(self.asked, Asked::Delay)
            && !self.is_short
            && !matches!(clock, Clock::Simulated(_))
    }

    /// Whether a driver that has come as far as `horizon` has passed it.
    #[inline]
    pub(super) fn is_within(&self, horizon: Moment, clock: &Clock) -> bool {
        self.moment <= horizon && !self.is_put_off(clock)
    }

    /// Whether it is a time that the wall clock does not show yet, whatever the estimate says.
    #[inline]
    pub(super) fn is_put_off(&self, clock: &Clock) -> bool {
        matches!(self.asked, Asked::AtWall(time) if !clock.read().has_reached(time))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Engine;
    use Precision::{Adaptive, Exact, Polled};
    use std::time::UNIX_EPOCH;

    #[test]
    fn its_length_and_its_purpose_choose_the_precision() {
        let engine = Engine::builder().build_virtual(UNIX_EPOCH).unwrap();
        let precisions = |purpose, micros| {
            let (length, clock) = (Duration::from_micros(micros), engine.shared.clock());
            let (mut target, soon) = (Target::new(&engine, purpose), When::At(engine.now()));
            target.set_after(length, clock);
            let after = target.precision();
            target.set(When::At(engine.now() + length), clock);
            let until = target.precision();
            target.set_with_length(soon, length, clock);
            [after, until, target.precision()]
        };
        assert_eq!(precisions(Purpose::Sleep, 999), [Exact; 3]);
        assert_eq!(precisions(Purpose::Sleep, 1_000), [Adaptive; 3]);
        assert_eq!(precisions(Purpose::Timeout, 300), [Exact; 3]);
        assert_eq!(precisions(Purpose::Timeout, 1_000), [Polled; 3]);
        assert_eq!(precisions(Purpose::Timeout, 990)[1], Polled, "made for a millisecond");
        assert_eq!(precisions(Purpose::Timeout, 0)[1], Polled, "it may have been long");
    }
}
