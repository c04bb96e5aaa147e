//! A clock that moves only when it is told to.

use super::Moment;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Instant, SystemTime};

pub(crate) struct Simulated(Mutex<Hands>);

struct Hands {
    now: Instant,
    wall: SystemTime,
}

impl Simulated {
    /// Starts on a whole moment, so that a delay of whole microseconds is not rounded.
    pub(crate) fn new(start: Moment, wall: SystemTime) -> Self {
        Self(Mutex::new(Hands { now: start.instant(), wall }))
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
    }

    pub(crate) fn set_wall(&self, wall: SystemTime) {
        self.hands().wall = wall;
    }

    fn hands(&self) -> MutexGuard<'_, Hands> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
