//! The turns of a driver that only calls wakers, wherever it sleeps.

use super::pacer::Density;
use super::wall_check::WallCheck;
use crate::clock::Moment;
use crate::shard::{Parker, Shard, Shards};
use crate::state::{Precision, Shared};
use std::sync::Arc;
use std::time::Duration;

/// How late a future may be while deadlines are dense. It is the step of tokio's own timer.
const WINDOW: Duration = Duration::from_millis(1);

/// Dropping it sends the futures away.
pub(super) struct AlarmDriver {
    engine: Arc<Shared>,
    shards: Arc<Shards>,
    density: Density,
    wall_check: WallCheck,
}

/// When to take the next turn.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub(super) due: Moment,
    /// Only for an exact one is it worth waking early and spinning.
    pub(super) precision: Precision,
}

impl AlarmDriver {
    pub(super) fn new(engine: Arc<Shared>, shards: Arc<Shards>) -> Self {
        Self { engine, shards, density: Density::new(WINDOW), wall_check: WallCheck::default() }
    }

    pub(super) fn parker(&self) -> &Parker {
        &self.shards.common().supervisor
    }

    pub(super) fn now(&self) -> Moment {
        self.engine.clock().moment()
    }

    /// Wakes futures that were due by `horizon`, within a budget. Returns whether there was any work.
    pub(super) fn turn(&mut self, horizon: Moment) -> bool {
        self.wall_check.run(self.shards.common(), self.shards.iter(), horizon);
        let mut was_busy = false;
        for precision in [Precision::Exact, Precision::Adaptive] {
            let shard = &self.shards[precision as usize];
            if shard.wake_time() <= horizon {
                let turn = shard.advance(horizon, &self.engine.panics);
                // A million timers for one instant are a burst, and not dense.
                if precision == Precision::Adaptive && turn.woken > 0 && turn.next_work > horizon {
                    self.density.observe(turn.next_work.since(horizon));
                }
                was_busy = true;
            }
        }
        was_busy
    }

    /// Whether a turn has left work that was due by `horizon`.
    pub(super) fn is_behind(&self, horizon: Moment) -> bool {
        self.shards.iter().any(|shard| shard.wake_time() <= horizon)
    }

    pub(super) fn plan(&self, now: Moment) -> Plan {
        let adaptive = &self.shards[Precision::Adaptive as usize];
        let grace = self.density.grace(adaptive.wake_time().since(now));
        adaptive.set_grace(grace);
        let due = self.due();
        let is_shared =
            !grace.is_zero() && due < self.shards[Precision::Exact as usize].wake_time();
        Plan { due, precision: if is_shared { Precision::Adaptive } else { Precision::Exact } }
    }

    /// The second look before a sleep: whether a timer has been set that cannot wait for `until`.
    pub(super) fn has_news_before(&self, until: Moment) -> bool {
        self.due() < until
    }

    fn due(&self) -> Moment {
        let wall_check = self.wall_check.next(self.shards.common());
        self.shards.iter().map(Shard::overdue_at).fold(wall_check, Moment::min)
    }
}

impl Drop for AlarmDriver {
    fn drop(&mut self) {
        self.shards.iter().for_each(Shard::close);
        self.shards.iter().for_each(|shard| shard.seal(&self.engine.panics));
    }
}
