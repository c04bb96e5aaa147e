//! When to sleep and when to wake: early for a lone deadline, and once for many close ones.

use crate::clock::Moment;
use crate::shard::Wakeup;
use std::hint;
use std::time::{Duration, Instant};

/// A thread wakes early by at most this part of its sleep, so dense deadlines do not keep it spinning.
const SPIN_SHARE: u32 = 8;

/// A wait this short costs less as a spin than as a sleep.
const MIN_SPIN: Duration = Duration::from_micros(4);

/// A thread that is unparked twice within this time, and finds no work, plans to wake after as long
/// again. So a stream of ever earlier deadlines does not cost a system call each.
const NAP: Duration = Duration::from_millis(1);

/// Each gap makes up one part in this many of their running mean. More would be fooled by fewer bursts,
/// and notice a lull later.
const GAPS_IN_MEAN: u32 = 8;

/// Deadlines share a window that is likely to hold this many. Fewer would save wake-ups at lower rates,
/// and make sparse timers late.
const DENSE: u32 = 3;

/// Each sleep moves the estimate of the oversleep by one part in this many. More would give a steadier
/// estimate, which follows a change more slowly.
const STEPS_IN_MEDIAN: u32 = 16;

/// Tells whether deadlines are so close together that they should share wake-ups, much as a network
/// card holds back its interrupts under load.
pub(crate) struct Density {
    window: Duration,
    /// A running mean of the gaps, each taken as at most `window`.
    gap: Duration,
}

impl Density {
    /// `window` is the longest that a deadline is to wait for its neighbours.
    pub(crate) fn new(window: Duration) -> Self {
        Self { window, gap: window }
    }

    /// Notes the time from a turn that fired timers to the next deadline that was known before they
    /// ran. So a lone timer that sets itself again, however soon, never counts as dense.
    pub(crate) fn observe(&mut self, gap: Duration) {
        self.gap = (self.gap * (GAPS_IN_MEAN - 1) + gap.min(self.window)) / GAPS_IN_MEAN;
    }

    /// How long to let a deadline wait that is `ahead` from now: the window if deadlines are [`DENSE`],
    /// and otherwise not at all.
    pub(crate) fn grace(&self, ahead: Duration) -> Duration {
        if self.gap * DENSE < self.window && ahead < self.window {
            self.window
        } else {
            Duration::ZERO
        }
    }
}

/// Wakes early by the system's usual oversleep, so that the sleeper can spin for the rest.
pub(crate) struct Pacer {
    /// The least time by which to wake early.
    spin: Duration,
    /// A running median of how much later than asked the system ends a sleep.
    oversleep: Duration,
    last_disturbed: Option<Instant>,
    naps: bool,
}

impl Pacer {
    pub(crate) fn new(spin: Duration) -> Self {
        let spin = spin.max(MIN_SPIN);
        Self { spin, oversleep: Duration::ZERO, last_disturbed: None, naps: false }
    }

    /// How long before a deadline to wake, if that is `left` from now.
    pub(crate) fn lead(&self, left: Duration) -> Duration {
        self.spin.max(self.oversleep.min(left / SPIN_SHARE))
    }

    /// Moves the estimate by one step towards what a sleep has overslept, however far off that is.
    pub(crate) fn observe(&mut self, oversleep: Duration) {
        let step = (self.oversleep / STEPS_IN_MEDIAN).max(Moment::UNIT);
        self.oversleep = if oversleep > self.oversleep {
            self.oversleep + step
        } else {
            self.oversleep.saturating_sub(step)
        };
    }

    /// Notes that the thread has found work, so it was not woken merely to change its plan.
    pub(crate) fn found_work(&mut self) {
        (self.last_disturbed, self.naps) = (None, false);
    }

    /// Sleeps until `due`, or less. `park` gets the moment to announce and the timeout. `is_wanted`
    /// ends the spin.
    pub(crate) fn sleep_exactly(
        &mut self,
        due: Moment,
        park: impl FnOnce(Moment, Option<Duration>) -> Wakeup,
        is_wanted: impl Fn() -> bool,
    ) {
        let end = due.instant();
        let left = end.saturating_duration_since(Instant::now());
        let lead = self.lead(left);
        if lead < left {
            let Some(oversleep) = self.park(due, lead, park) else { return };
            self.observe(oversleep);
        }
        while Instant::now() < end && !is_wanted() {
            hint::spin_loop();
        }
    }

    /// Like [`sleep_exactly`](Self::sleep_exactly), with no early wake-up and no spin.
    pub(crate) fn sleep(
        &mut self,
        due: Moment,
        park: impl FnOnce(Moment, Option<Duration>) -> Wakeup,
    ) {
        self.park(due, Duration::ZERO, park);
    }

    /// Returns by how much it has overslept `lead` before `due`. `None` if it has not come that far.
    fn park(
        &mut self,
        due: Moment,
        lead: Duration,
        park: impl FnOnce(Moment, Option<Duration>) -> Wakeup,
    ) -> Option<Duration> {
        let start = Instant::now();
        let until = if self.naps { due.min(Moment::ceil(start).after(NAP)) } else { due };
        let wake = until.min(due.before(lead)).instant();
        let wakeup = park(until, (until < Moment::LAST).then(|| wake - start));
        let now = Instant::now();
        let was_disturbed = self.last_disturbed.is_some_and(|last| now - last < NAP);
        self.naps = wakeup == Wakeup::Early && was_disturbed;
        if wakeup == Wakeup::Early || until < due {
            self.last_disturbed = Some(now);
            return None;
        }
        // A signal may have ended the sleep, long before it is time to spin.
        now.checked_duration_since(wake)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn us(micros: u64) -> Duration {
        Duration::from_micros(micros)
    }

    #[test]
    fn the_estimate_finds_the_median_whatever_the_outliers() {
        for median in [20, 900] {
            let mut pacer = Pacer::new(Duration::ZERO);
            [5, median, 20_000].into_iter().cycle().take(900).for_each(|n| pacer.observe(us(n)));
            let lead = pacer.lead(Duration::from_secs(1));
            assert!(lead.abs_diff(us(median)) <= us(median) / 7, "{lead:?}");
            assert_eq!(pacer.lead(us(80)), us(10));
        }
    }

    #[test]
    fn only_a_stream_of_close_deadlines_shares_wake_ups() {
        let mut density = Density::new(us(1_000));
        density.observe(us(1));
        assert_eq!(density.grace(us(1)), Duration::ZERO, "one close pair");
        (0..30).for_each(|_| density.observe(us(100)));
        assert_eq!(density.grace(us(100)), us(1_000));
        assert_eq!(density.grace(us(5_000)), Duration::ZERO, "the first after a lull");
        (0..3).for_each(|_| density.observe(Duration::MAX));
        assert_eq!(density.grace(us(150)), Duration::ZERO, "a lone pacer");
    }
}
