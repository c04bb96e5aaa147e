//! How a thread sleeps until a moment, and is awake when it comes.

use crate::clock::Moment;
use crate::shard::{GRACE, Wakeup};
use std::hint;
use std::time::{Duration, Instant};

/// How much one sleep moves the estimate of the oversleep, and the most that the estimate can be.
const STEP: Duration = Duration::from_micros(1);
const MAX_OVERSLEEP: Duration = Duration::from_micros(100);

/// A thread wakes early by at most this part of its sleep, so dense deadlines do not keep it spinning.
const SPIN_SHARE: u32 = 8;

/// A wait this short costs less as a spin than as a sleep.
const MIN_SPIN: Duration = Duration::from_micros(4);

#[derive(Default)]
pub(super) struct Sleeper {
    /// The least time by which to wake early. `None` for a thread that need not be punctual.
    spin: Option<Duration>,
    /// A running median of how much later than asked the system wakes this thread.
    oversleep: Duration,
    last_disturbed: Option<Instant>,
    /// It has been unparked twice within a [`GRACE`]. It then plans to wake after another, so that a
    /// stream of ever earlier deadlines does not cost a system call each.
    naps: bool,
}

impl Sleeper {
    /// Wakes early by its usual oversleep, or by `spin` if that is more, and spins the rest.
    pub(super) fn punctual(spin: Duration) -> Self {
        Self { spin: Some(spin.max(MIN_SPIN)), ..Self::default() }
    }

    /// Notes that the thread has found work, so it was not woken merely to change its plan.
    pub(super) fn found_work(&mut self) {
        (self.last_disturbed, self.naps) = (None, false);
    }

    /// May return before `due`. `park` gets the moment to announce and the timeout. `is_wanted` ends a
    /// spin.
    pub(super) fn sleep(
        &mut self,
        due: Moment,
        park: impl FnOnce(Moment, Option<Duration>) -> Wakeup,
        is_wanted: impl Fn() -> bool,
    ) {
        let start = Instant::now();
        let until = if self.naps { due.min(Moment::ceil(start).after(GRACE)) } else { due };
        let end = until.instant();
        let left = end.saturating_duration_since(start);
        let spin = self.spin.filter(|_| until == due && due < Moment::LAST);
        let lead =
            spin.map_or(Duration::ZERO, |spin| spin.max(self.oversleep.min(left / SPIN_SHARE)));

        if lead < left {
            let timeout = left - lead;
            let wakeup = park(until, (until < Moment::LAST).then_some(timeout));
            let now = Instant::now();
            let was_disturbed = self.last_disturbed.is_some_and(|last| now - last < GRACE);
            self.naps = wakeup == Wakeup::Early && was_disturbed;
            if wakeup == Wakeup::Early || until < due {
                self.last_disturbed = Some(now);
                return;
            }
            // A signal may have ended the sleep, long before it is time to spin.
            let Some(oversleep) = (now - start).checked_sub(timeout) else { return };
            self.observe(oversleep);
        }
        while spin.is_some() && Instant::now() < end && !is_wanted() {
            hint::spin_loop();
        }
    }

    fn observe(&mut self, oversleep: Duration) {
        self.oversleep = if oversleep > self.oversleep {
            MAX_OVERSLEEP.min(self.oversleep + STEP)
        } else {
            self.oversleep.saturating_sub(STEP)
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_finds_the_median_whatever_the_outliers() {
        let mut sleeper = Sleeper::default();
        for micros in [5, 20, 20_000].into_iter().cycle().take(300) {
            sleeper.observe(Duration::from_micros(micros));
        }
        assert!((19..=22).contains(&sleeper.oversleep.as_micros()), "{:?}", sleeper.oversleep);
        (0..300).for_each(|_| sleeper.observe(Duration::MAX));
        assert_eq!(sleeper.oversleep, MAX_OVERSLEEP);
    }
}
