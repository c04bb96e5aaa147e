//! Lets dense deadlines share wake-ups, each of which costs some 10 µs of CPU.
//!
//! A worker leaves [`GAP`] between two timed wake-ups. If its partner will be up within that gap
//! anyway, it leans on the partner and sleeps one gap longer. Two busy workers thus take turns, and
//! each serves both shards. Sparse deadlines are not touched.

use crate::clock::Moment;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

/// The slack that Linux gives every sleep by default.
const GAP: Duration = Duration::from_micros(50);

/// What a worker's partner can see of its sleep. Relaxed: a stale view costs one gap at most.
#[derive(Default)]
pub(super) struct Nap {
    /// Zero while it is awake.
    until: AtomicU64,
    leans: AtomicBool,
}

pub(super) struct Pace<'a> {
    own: &'a Nap,
    partner: Option<&'a Nap>,
    /// The last timeout that was slept to its end.
    last_wake: Moment,
}

impl<'a> Pace<'a> {
    pub(super) fn new(own: &'a Nap, partner: Option<&'a Nap>) -> Self {
        Self { own, partner, last_wake: Moment::ZERO }
    }

    /// Calls `sleep` with the time to wake for `due`. It returns the time at which it did.
    pub(super) fn nap(&mut self, due: Moment, sleep: impl FnOnce(Moment) -> Moment) {
        let paced = self.last_wake.after(GAP);
        let partner_wakes = self
            .partner
            .filter(|_| due < paced)
            .map(|partner| Moment::from_micros(partner.until.load(Relaxed)))
            .filter(|&until| self.last_wake < until && until <= paced);
        let until = partner_wakes.map_or(paced.max(due), |until| until.after(GAP));

        self.show(until, partner_wakes.is_some());
        if until <= sleep(until) {
            self.last_wake = until;
        }
        self.show(Moment::ZERO, false);
    }

    /// Whether the partner counts on us to serve its shard.
    pub(super) fn is_leaned_on(&self) -> bool {
        self.partner.is_some_and(|partner| partner.leans.load(Relaxed))
    }

    fn show(&self, until: Moment, leans: bool) {
        self.own.until.store(until.micros(), Relaxed);
        self.own.leans.store(leans, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns when the nap ended, in microseconds. `meanwhile` runs during it.
    fn nap(pace: &mut Pace<'_>, due: u64, meanwhile: impl FnOnce()) -> u64 {
        let mut woke = Moment::ZERO;
        pace.nap(Moment::from_micros(due), |until| {
            meanwhile();
            woke = until;
            until
        });
        woke.micros()
    }

    #[test]
    fn only_dense_deadlines_wait() {
        let own = Nap::default();
        let mut pace = Pace::new(&own, None);
        let wakes = [1_000, 1_010, 1_100, 2_000].map(|due| nap(&mut pace, due, || ()));
        assert_eq!(wakes, [1_000, 1_050, 1_100, 2_000]);
    }

    #[test]
    fn a_worker_leans_only_on_a_partner_that_wakes_within_the_gap() {
        for (partner_due, wake, leans) in [(1_030, 1_080, true), (1_051, 1_050, false)] {
            let naps = [Nap::default(), Nap::default()];
            let [mut ours, mut theirs] = [0, 1].map(|n| Pace::new(&naps[n], Some(&naps[1 - n])));
            let view = Pace::new(&naps[1], Some(&naps[0]));
            nap(&mut ours, 1_000, || ());
            nap(&mut theirs, partner_due, || {
                assert_eq!(nap(&mut ours, 1_010, || assert_eq!(view.is_leaned_on(), leans)), wake);
            });
            assert!(!view.is_leaned_on());
        }
    }
}
