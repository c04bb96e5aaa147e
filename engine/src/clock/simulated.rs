//! A clock that moves only when it is told to.

use super::Moment;
use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Instant, SystemTime};

pub(crate) struct Simulated(Mutex<Hands>);

struct Hands {
    now: Instant,
    wall: SystemTime,
    /// Deadlines between two moments, as they were before they were rounded up.
    rounded: BTreeSet<Instant>,
}

impl Simulated {
    /// Starts on a whole moment, so that a delay of whole microseconds is not rounded.
    pub(crate) fn new(start: Moment, wall: SystemTime) -> Self {
        Self(Mutex::new(Hands { now: start.instant(), wall, rounded: BTreeSet::new() }))
    }

    pub(crate) fn now(&self) -> Instant {
        self.hands().now
    }

    pub(crate) fn wall_now(&self) -> SystemTime {
        self.hands().wall
    }

    /// Moves both hands forward to `target`. Never moves them back, nor as far as "never".
    pub(crate) fn move_to(&self, target: Instant) {
        let mut hands = self.hands();
        let step = target.min(Moment::LAST.instant()).saturating_duration_since(hands.now);
        hands.now += step;
        hands.wall = hands.wall.checked_add(step).unwrap_or(hands.wall);
        while hands.rounded.first().is_some_and(|&old| old + Moment::UNIT <= hands.now) {
            hands.rounded.pop_first();
        }
    }

    /// The moment for a deadline.
    pub(super) fn deadline(&self, instant: Instant) -> Moment {
        let (mut hands, moment) = (self.hands(), Moment::ceil(instant));
        if instant <= hands.now {
            // Real time passes the rounding by itself. This clock would stand before it.
            return moment.min(Moment::floor(hands.now));
        }
        if moment != Moment::floor(instant) {
            hands.rounded.insert(instant);
        }
        moment
    }

    /// The last moment that has deadlines up to `target`. So advancing by 1/3 s runs a timer of 1/3 s.
    pub(crate) fn reach(&self, target: Instant) -> Moment {
        let last_rounded = self.hands().rounded.range(..=target).next_back().copied();
        Moment::floor(target).max(last_rounded.map_or(Moment::ZERO, Moment::ceil)).min(Moment::LAST)
    }

    pub(crate) fn set_wall(&self, wall: SystemTime) {
        self.hands().wall = wall;
    }

    fn hands(&self) -> MutexGuard<'_, Hands> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
