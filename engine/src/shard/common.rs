//! What the shards of one engine share. The hot path only reads it, unless a capacity is set.

use super::wake::Bell;
use crate::clock::{Clock, Moment, Skew};
use crate::sync::{AtomicI64, AtomicU64};
use crossbeam_utils::CachePadded;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

/// Whether tasks must start strictly by deadline, ties in the order of scheduling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Strict,
    Loose,
}

pub(crate) struct Common {
    pub(crate) clock: Clock,
    pub(crate) order: Order,
    pub(crate) watchdog: CachePadded<Bell>,
    pub(crate) wall: WallWatch,
    resolution: Duration,
    /// How many more tasks may be pending.
    capacity: Option<CachePadded<AtomicU64>>,
}

impl Common {
    pub(crate) fn new(
        clock: Clock,
        order: Order,
        resolution: Duration,
        capacity: Option<usize>,
    ) -> Self {
        Self {
            clock,
            order,
            resolution,
            watchdog: CachePadded::new(Bell::new()),
            wall: WallWatch(AtomicI64::new(WallWatch::NONE)),
            capacity: capacity.map(|free| CachePadded::new(AtomicU64::new(free as u64))),
        }
    }

    /// Rounds a deadline up to the resolution, so that its neighbours share one wake-up. Work that is
    /// due already does not wait for that.
    pub(super) fn wake_time_for(&self, deadline: Moment) -> Moment {
        if self.resolution <= Moment::UNIT || deadline <= Moment::ceil(self.clock.now()) {
            return deadline;
        }
        deadline.round_up(self.resolution)
    }

    /// Takes one unit of capacity. Relaxed, like `unreserve`: the count guards no memory.
    #[inline]
    pub(super) fn reserve(&self) -> bool {
        let take = |free: &AtomicU64| free.fetch_update(Relaxed, Relaxed, |n| n.checked_sub(1));
        self.capacity.as_ref().is_none_or(|free| take(free).is_ok())
    }

    #[inline]
    pub(super) fn unreserve(&self) {
        if let Some(free) = &self.capacity {
            free.fetch_add(1, Relaxed);
        }
    }

    /// Records that an entry, which its shard can already find, was aimed under `skew`.
    pub(super) fn aimed_under(&self, skew: Skew) {
        // Release: whoever forgets this skew then finds the entry.
        if self.wall.0.fetch_min(skew.0, Release) == WallWatch::NONE {
            self.watchdog.ring(Moment::ZERO);
        }
    }
}

/// The lowest skew that a waiting wall-clock timer may have been aimed under.
///
/// If the skew is higher now, the wall clock has jumped ahead and such timers would be late. So one
/// comparison watches all of them, and none has to wake up to check.
pub(crate) struct WallWatch(AtomicI64);

impl WallWatch {
    const NONE: i64 = i64::MAX;

    pub(crate) fn lowest(&self) -> Option<Skew> {
        Some(self.0.load(Relaxed)).filter(|&skew| skew != Self::NONE).map(Skew)
    }

    /// The caller must then have every shard aim its timers anew.
    pub(crate) fn forget(&self) {
        // Acquire: pairs with `aimed_under`.
        self.0.swap(Self::NONE, Acquire);
    }
}
