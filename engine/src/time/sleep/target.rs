//! What a sleep waits for: its deadline, and how exactly.

use crate::api::Scheduler;
use crate::clock::{Clock, Moment, Resolution};
use crate::state::Precision;
use std::time::{Duration, Instant};

/// A `timeout_at` is short only if less than this is left. Otherwise one for a millisecond from now
/// would be, because its caller has read the clock before we do.
const SHORT_TIMEOUT: Duration = Duration::from_micros(900);

/// What a sleep is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Sleep,
    /// A timeout had better be a millisecond late than beat a reply that came in time.
    Timeout,
}

/// A new deadline, as the caller has given it.
#[derive(Clone, Copy)]
pub(in crate::time) enum Setting {
    After(Duration),
    At(Instant),
    /// For a timer that counts as being so long, however much of that is left, as an interval's tick does.
    AtWithLength(Instant, Duration),
    /// The present, so no reply can have come before it, and there is nothing to wait for.
    Now(Instant),
}

impl Setting {
    /// The deadline on a clock that is not the engine's, and a setting that keeps to that very instant.
    #[inline(always)]
    pub(super) fn counted_from(self, now: impl FnOnce() -> Instant) -> (Instant, Self) {
        match self {
            Self::After(delay) => {
                let deadline = now().checked_add(delay).unwrap_or_else(|| Moment::NEVER.instant());
                (deadline, Self::AtWithLength(deadline, delay))
            }
            Self::At(deadline) | Self::AtWithLength(deadline, _) | Self::Now(deadline) => {
                (deadline, self)
            }
        }
    }
}

pub(super) struct Target {
    /// The deadline, rounded up to the resolution.
    moment: Moment,
    /// The deadline before any rounding, unless it was given as a delay.
    asked: Option<Instant>,
    resolution: Resolution,
    /// The precision that it has unless it is short.
    usual: Precision,
    is_short: bool,
}

impl Target {
    #[inline(always)]
    pub(super) fn new(scheduler: &Scheduler, setting: Setting, purpose: Purpose) -> Self {
        let usual = match (scheduler.precision, purpose) {
            (Precision::Adaptive, Purpose::Timeout) => Precision::Polled,
            (precision, _) => precision,
        };
        let (moment, resolution) = (Moment::NEVER, scheduler.resolution);
        let mut target = Self { moment, asked: None, resolution, usual, is_short: false };
        target.set(setting, scheduler.shared.clock());
        target
    }

    #[inline(always)]
    pub(super) fn set(&mut self, setting: Setting, clock: &Clock) {
        let (moment, asked) = match setting {
            Setting::After(delay) => (clock.after(delay), None),
            Setting::At(at) | Setting::AtWithLength(at, _) => (clock.round_up(at), Some(at)),
            // A moment that has passed, so that no resolution delays a task which is waiting.
            Setting::Now(now) => (clock.round_up(now).before(Moment::UNIT), Some(now)),
        };
        (self.moment, self.asked) = (self.resolution.round(moment, clock), asked);
        let is_within = |limit| clock.has_passed(self.moment.before(limit - Moment::UNIT));
        self.is_short = match setting {
            Setting::After(length) | Setting::AtWithLength(_, length) => length < Precision::SHORT,
            Setting::Now(_) => true,
            Setting::At(_) if self.usual == Precision::Polled => {
                is_within(SHORT_TIMEOUT) && !clock.has_passed(self.moment)
            }
            Setting::At(_) => is_within(Precision::SHORT),
        };
    }

    #[inline]
    pub(super) fn moment(&self) -> Moment {
        self.moment
    }

    #[inline]
    pub(super) fn precision(&self) -> Precision {
        if self.is_short { Precision::Exact } else { self.usual }
    }

    /// The deadline, as the user is told it.
    #[inline]
    pub(super) fn instant(&self, clock: &Clock) -> Instant {
        self.asked.unwrap_or_else(|| clock.instant(self.moment))
    }

    #[inline(always)]
    pub(super) fn has_passed(&self, clock: &Clock) -> bool {
        match self.asked {
            // Within the microsecond that the deadline was rounded by, ask the instant itself.
            Some(at) => clock.has_passed(self.moment.before(Moment::UNIT)) && at <= clock.now(),
            None => clock.has_passed(self.moment),
        }
    }

    /// Whether the first poll can spare itself a look at the clock, because a long delay has seldom
    /// passed by then. If it has, the alarm fires at once.
    #[inline]
    pub(super) fn is_probably_ahead(&self, clock: &Clock) -> bool {
        self.asked.is_none() && !self.is_short && !clock.is_simulated()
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
            let (length, now) = (Duration::from_micros(micros), engine.now());
            [Setting::After(length), Setting::At(now + length), Setting::AtWithLength(now, length)]
                .map(|setting| Target::new(&engine, setting, purpose).precision())
        };
        assert_eq!(precisions(Purpose::Sleep, 999), [Exact; 3]);
        assert_eq!(precisions(Purpose::Sleep, 1_000), [Adaptive; 3]);
        assert_eq!(precisions(Purpose::Timeout, 300), [Exact; 3]);
        assert_eq!(precisions(Purpose::Timeout, 1_000), [Polled; 3]);
        assert_eq!(precisions(Purpose::Timeout, 990)[1], Polled, "made for a millisecond");
        assert_eq!(precisions(Purpose::Timeout, 0)[1], Polled, "it may have been long");
    }
}
