//! The turns of a driver that only calls wakers, wherever it sleeps.

use super::pacer::Density;
use crate::clock::Moment;
use crate::panics::PanicHandler;
use crate::shard::{Parker, Shard, Shards};
use crate::state::Precision;
use crate::sync::Arc;
use std::time::Duration;

/// Dropping it wakes its futures, which then look for another driver.
pub(super) struct AlarmDriver {
    /// One for each [`Precision`] that this driver tells apart.
    shards: Arc<Shards>,
    panics: std::sync::Arc<PanicHandler>,
    /// How late a future may be that is not exact.
    grace: Duration,
    density: Density,
}

/// For each [`Precision`], the latest deadline that a turn may fire.
#[derive(Clone, Copy, Debug)]
pub(super) struct Horizon(pub(super) [Moment; Precision::ALL.len()]);

impl From<Moment> for Horizon {
    fn from(all: Moment) -> Self {
        Self(Precision::ALL.map(|_| all))
    }
}

/// When to take the next turn.
#[derive(Clone, Copy, Debug)]
pub(super) struct NextTurn {
    pub(super) due: Moment,
    /// Whether a future must be woken at that very time. Only then is it worth waking early.
    pub(super) is_exact: bool,
}

impl AlarmDriver {
    pub(super) fn new(
        shards: Arc<Shards>,
        panics: std::sync::Arc<PanicHandler>,
        grace: Duration,
    ) -> Self {
        let density = Density::new(Precision::SHORT);
        Self { shards, panics, grace, density }
    }

    pub(super) fn parker(&self) -> &Parker {
        &self.shards.common().supervisor
    }

    pub(super) fn now(&self) -> Moment {
        self.shards.common().clock.moment()
    }

    /// Wakes futures that were due by `horizon`, within a budget. Returns whether there was any work.
    pub(super) fn turn(&mut self, Horizon(horizons): Horizon) -> bool {
        let mut was_busy = false;
        for (shard, precision) in self.shards.iter().zip(Precision::ALL) {
            let horizon = horizons[precision as usize];
            if shard.wake_time() <= horizon {
                let turn = shard.advance(horizon, &self.panics);
                // A million timers for one instant are a burst, and not dense.
                if precision == Precision::Adaptive && turn.woken > 0 && turn.next_work > horizon {
                    self.density.observe(turn.next_work.since(horizon));
                }
                was_busy = true;
            }
        }
        was_busy
    }

    pub(super) fn plan(&self, now: Moment) -> NextTurn {
        self.shards.get(Precision::Polled as usize).inspect(|shard| shard.set_grace(self.grace));
        let adaptive = self.shard(Precision::Adaptive);
        let is_dense = !self.density.grace(adaptive.wake_time().since(now)).is_zero();
        adaptive.set_grace(if is_dense { self.grace } else { Duration::ZERO });
        // In this order: a timer that is set in between must not make an exact plan seem inexact.
        let due = self.due();
        let mut exact = self.shard(Precision::Exact).wake_time();
        if !is_dense {
            exact = exact.min(adaptive.wake_time());
        }
        NextTurn { due, is_exact: exact <= due }
    }

    /// Whether the last plan lets adaptive futures wait for their neighbours.
    #[cfg_attr(not(feature = "tokio"), allow(dead_code, reason = "only a reactor asks"))]
    pub(super) fn is_dense(&self) -> bool {
        !self.shard(Precision::Adaptive).grace().is_zero()
    }

    /// The second look before a sleep: whether a timer has been set that cannot wait for `until`.
    pub(super) fn has_news_before(&self, until: Moment) -> bool {
        self.due() < until
    }

    /// When there is first work to do, if none were to wait for its neighbours.
    #[cfg_attr(not(feature = "tokio"), allow(dead_code, reason = "only a reactor asks"))]
    pub(super) fn first_work(&self) -> Moment {
        self.earliest(Shard::wake_time)
    }

    fn due(&self) -> Moment {
        self.earliest(Shard::overdue_at)
    }

    fn earliest(&self, time: impl Fn(&Shard) -> Moment) -> Moment {
        self.shards.iter().map(time).fold(Moment::NEVER, Moment::min)
    }

    pub(super) fn shard(&self, precision: Precision) -> &Shard {
        &self.shards[precision as usize]
    }
}

impl Drop for AlarmDriver {
    fn drop(&mut self) {
        self.shards.iter().for_each(Shard::close);
        self.shards.iter().for_each(|shard| shard.seal(&self.panics));
    }
}
