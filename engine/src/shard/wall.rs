//! Timers that follow the wall clock.
//!
//! Such a timer waits for an estimate on the monotonic clock, which a step of the wall clock makes
//! wrong. No timer wakes up to check. The supervisor compares the skew between the two clocks with the
//! skews that the estimates were made under, and has them all made anew if it has changed.

use super::Shard;
use super::inbox::Gate;
use crate::clock::{Skew, WallStep};
use crate::entry::Entry;
use crate::sync::AtomicI64;
use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

/// The lowest and the highest skew that a waiting timer's estimate may have been made under.
pub(crate) struct WallWatch {
    lowest: AtomicI64,
    highest: AtomicI64,
}

impl WallWatch {
    /// How often the supervisor compares.
    pub(crate) const PERIOD: Duration = Duration::from_secs(5);

    pub(super) fn new() -> Self {
        Self { lowest: AtomicI64::new(i64::MAX), highest: AtomicI64::new(i64::MIN) }
    }

    /// `None` if there is no such timer.
    pub(crate) fn skews(&self) -> Option<RangeInclusive<Skew>> {
        let [lowest, highest] = [&self.lowest, &self.highest].map(|skew| Skew(skew.load(Relaxed)));
        (lowest.0 != i64::MAX).then_some(lowest..=highest.max(lowest))
    }

    /// The caller must then have every shard [estimate anew](Shard::reestimate).
    pub(crate) fn forget(&self) {
        // Acquire: pairs with `record`.
        self.lowest.swap(i64::MAX, Acquire);
        self.highest.swap(i64::MIN, Acquire);
    }

    /// For a timer that its shard can already find.
    fn record(&self, skew: Skew) {
        // Release: whoever forgets this skew then finds the timer.
        self.highest.fetch_max(skew.0, Release);
        self.lowest.fetch_min(skew.0, Release);
    }
}

impl Shard {
    /// Estimates the deadline of every wall-clock timer anew.
    pub(crate) fn reestimate(&self, step: WallStep) {
        let entries: Vec<_> = self.inspect(Gate::Open, |locked| {
            let entries = locked.timers.iter().filter(|entry| entry.follows_wall_clock());
            entries.map(|entry| entry.share()).collect()
        });
        entries.iter().for_each(|entry| self.follow_wall_clock(entry, step));
    }

    /// Estimates the deadline of any wall-clock timer of this engine, by the clocks as they are now.
    pub(super) fn follow_wall_clock(&self, entry: &Entry, step: WallStep) {
        let (common, reading) = (&self.common, self.common.clock.read());
        let reset = entry.reestimate(reading, step);
        if self.with_producer(|producer| producer.follow_up(entry, reset)).is_ok() {
            common.wall.record(reading.skew());
            common.supervisor.unpark_by(common.clock.after(WallWatch::PERIOD));
        }
    }
}
