//! A clock that moves only when it is told to, or when another clock does.

use super::Moment;
use std::collections::BTreeSet;
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant, SystemTime};

/// Whether the process has ever had such a clock. Relaxed: a thread that can reach one has heard of it.
static EXISTS: AtomicBool = AtomicBool::new(false);

pub(crate) struct Simulated {
    hands: Mutex<Hands>,
    /// Reads another clock, which this one is never behind.
    leader: Option<Box<dyn Fn() -> Instant + Send + Sync>>,
    /// How long after its own instant each moment comes on this clock: under a microsecond. It puts
    /// the start on a whole moment, so that a delay of whole microseconds is not rounded.
    offset: Duration,
    start: Moment,
    /// The wakers of the threads and tasks that move the clock, and wait to hear of an earlier deadline.
    drivers: Mutex<Vec<Waker>>,
}

struct Hands {
    now: Instant,
    wall: SystemTime,
    /// Deadlines between two moments, as they were before they were rounded up.
    rounded: BTreeSet<Instant>,
}

impl Hands {
    fn move_to(&mut self, target: Instant) {
        let step = target.saturating_duration_since(self.now);
        self.now += step;
        self.wall = self.wall.checked_add(step).unwrap_or(self.wall);
        while self.rounded.first().is_some_and(|&old| old + Moment::UNIT <= self.now) {
            self.rounded.pop_first();
        }
    }
}

impl Simulated {
    pub(crate) fn new(start: Moment, wall: SystemTime) -> Box<Self> {
        Box::new(Self::starting_at(start.instant(), wall))
    }

    /// Shows what `leader` reads, unless it has been moved ahead of that.
    #[allow(dead_code, reason = "only a runtime's clock is followed, and that is a feature")]
    pub(crate) fn following(
        leader: impl Fn() -> Instant + Send + Sync + 'static,
        wall: SystemTime,
    ) -> Box<Self> {
        let clock = Self::starting_at(leader(), wall);
        Box::new(Self { leader: Some(Box::new(leader)), ..clock })
    }

    fn starting_at(now: Instant, wall: SystemTime) -> Self {
        EXISTS.store(true, Relaxed);
        Self {
            hands: Mutex::new(Hands { now, wall, rounded: BTreeSet::new() }),
            leader: None,
            offset: now.saturating_duration_since(Moment::floor(now).instant()),
            start: Moment::floor(now),
            drivers: Mutex::default(),
        }
    }

    /// False in a program that has only real clocks.
    #[inline]
    pub(crate) fn exists() -> bool {
        EXISTS.load(Relaxed)
    }

    pub(crate) fn now(&self) -> Instant {
        self.hands().now
    }

    pub(crate) fn wall_now(&self) -> SystemTime {
        self.hands().wall
    }

    pub(super) fn start(&self) -> Moment {
        self.start
    }

    pub(super) fn offset(&self) -> Duration {
        self.offset
    }

    /// Moves both hands forward to `target`. Never moves them back, nor as far as "never".
    pub(crate) fn move_to(&self, target: Instant) {
        self.hands().move_to(target.min(Moment::LAST.instant() + self.offset));
    }

    /// The moment for a deadline.
    pub(super) fn deadline(&self, instant: Instant) -> Moment {
        let (mut hands, moment) = (self.hands(), self.ceil(instant));
        if instant <= hands.now {
            // Real time passes the rounding by itself. This clock would stand before it.
            return moment.min(self.floor(hands.now));
        }
        if moment != self.floor(instant) {
            hands.rounded.insert(instant);
        }
        moment
    }

    /// The last moment that has deadlines up to `target`. So advancing by 1/3 s runs a timer of 1/3 s.
    pub(crate) fn reach(&self, target: Instant) -> Moment {
        let last_rounded = self.hands().rounded.range(..=target).next_back().copied();
        let last_rounded = last_rounded.map_or(Moment::ZERO, |instant| self.ceil(instant));
        self.floor(target).max(last_rounded).min(Moment::LAST)
    }

    pub(crate) fn set_wall(&self, wall: SystemTime) {
        self.hands().wall = wall;
    }

    /// Has the next [`notify_earlier`](Self::notify_earlier) wake `driver`.
    pub(crate) fn watch(&self, driver: &Waker) {
        let mut drivers = lock(&self.drivers);
        if !drivers.iter().any(|known| known.will_wake(driver)) {
            drivers.push(driver.clone());
        }
    }

    pub(super) fn notify_earlier(&self) {
        let drivers = mem::take(&mut *lock(&self.drivers));
        drivers.into_iter().for_each(Waker::wake);
    }

    fn floor(&self, instant: Instant) -> Moment {
        Moment::floor(instant.checked_sub(self.offset).unwrap_or(instant))
    }

    fn ceil(&self, instant: Instant) -> Moment {
        Moment::ceil(instant.checked_sub(self.offset).unwrap_or(instant))
    }

    fn hands(&self) -> MutexGuard<'_, Hands> {
        if let Some(shown) = self.leader.as_ref().map(|read| read()) {
            lock(&self.hands).move_to(shown);
        }
        lock(&self.hands)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
