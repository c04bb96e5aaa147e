//! A set of live timeouts whose members are replaced one by one, and the count of those that fire.

use crate::contenders::{Contender, timeouts_fired};
use std::collections::VecDeque;
use std::thread;
use std::time::{Duration, Instant};

/// The range that delays are drawn from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delays {
    least_micros: u64,
    most_micros: u64,
}

impl Delays {
    /// From 10 to 60 s. None of these falls due during a workload.
    pub const LONG: Self = Self::millis(10_000, 60_000);
    /// From 5 to 80 ms.
    pub const SHORT: Self = Self::millis(5, 80);

    /// From `least` to `most` milliseconds.
    pub const fn millis(least: u64, most: u64) -> Self {
        Self { least_micros: least * 1_000, most_micros: most * 1_000 }
    }

    /// Always `micros` microseconds.
    pub const fn exactly_micros(micros: u64) -> Self {
        Self { least_micros: micros, most_micros: micros + 1 }
    }

    #[inline]
    pub(super) fn draw(self, random: &mut fastrand::Rng) -> Duration {
        Duration::from_micros(random.u64(self.least_micros..self.most_micros))
    }
}

/// What a producer does over and over.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Cancel the oldest timeout, and schedule a new one.
    Oldest,
    /// Cancel a random timeout, and schedule a new one.
    Random,
    /// Like `Oldest`, and reset the timeout in the middle of the window to half the least delay.
    OldestAndEarlier,
    /// Like `Oldest`, and once in a hundred times set a timeout of 5 ms and cancel it.
    OldestAndShort,
}

/// One producer's live timeouts.
pub(super) struct Window<'a, C: Contender> {
    contender: &'a C,
    timers: VecDeque<C::Timer>,
    delays: Delays,
    random: fastrand::Rng,
    /// Cancels that came too late.
    missed: usize,
}

impl<'a, C: Contender> Window<'a, C> {
    pub(super) fn fill(contender: &'a C, live: usize, delays: Delays, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let timers = (0..live).map(|_| contender.schedule(delays.draw(&mut random))).collect();
        Self { contender, timers, delays, random, missed: 0 }
    }

    #[inline]
    pub(super) fn step(&mut self, step: Step) {
        let live = self.timers.len();
        let victim = match step {
            Step::Oldest => self.timers.pop_front(),
            Step::Random => self.timers.swap_remove_back(self.random.usize(..live)),
            Step::OldestAndEarlier => {
                let earlier = Duration::from_micros(self.delays.least_micros / 2);
                self.contender.reset(&mut self.timers[live / 2], earlier);
                self.timers.pop_front()
            }
            Step::OldestAndShort => {
                if self.random.u8(..100) == 0 {
                    let short = self.contender.schedule(Duration::from_millis(5));
                    self.missed += usize::from(!self.contender.cancel(short));
                }
                self.timers.pop_front()
            }
        };
        self.missed += usize::from(!self.contender.cancel(victim.expect("a live timer")));
        self.timers.push_back(self.contender.schedule(self.delays.draw(&mut self.random)));
    }

    /// Cancels what is left, and returns how many of all its timeouts had fired first.
    pub(super) fn close(self) -> usize {
        let cancels = self.timers.into_iter().map(|timer| self.contender.cancel(timer));
        self.missed + cancels.filter(|stopped| !stopped).count()
    }
}

/// Checks that each timeout was either cancelled or run. Only one can be open in a process.
pub(super) struct Audit {
    fired_before: usize,
}

impl Audit {
    pub(super) fn open() -> Self {
        Self { fired_before: timeouts_fired() }
    }

    /// Takes the sum of what the windows returned. A `Sleep` has no task, so its runs go uncounted.
    pub(super) fn close(self, contender: &impl Contender, missed: usize) {
        let Some(pending) = contender.pending() else { return };
        assert_eq!(pending, 0, "a timer was left behind");
        assert_reaches(|| timeouts_fired() - self.fired_before, missed);
    }
}

/// Waits until exactly `expected` tasks have `fired`.
pub(super) fn assert_reaches(fired: impl Fn() -> usize, expected: usize) {
    let start = Instant::now();
    while fired() < expected && start.elapsed() < Duration::from_secs(10) {
        thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(fired(), expected, "a timer was lost, or ran when it should not have");
}
