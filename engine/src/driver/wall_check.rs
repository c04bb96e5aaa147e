//! Notices when the wall clock has been stepped, and has the timers that follow it estimated anew.
//!
//! A small step back needs no watching: a timer that comes up early finds that out, and waits again.

use crate::clock::{Moment, WallStep};
use crate::shard::{Common, Shard, WallWatch};

/// A smaller step is not told from the noise of reading two clocks.
const STEP_MILLIS: i64 = 50;

/// What the wall clock has done since the waiting timers were estimated, if they must hear of it.
pub(super) fn step_since_estimates(common: &Common) -> Option<WallStep> {
    let (skews, skew) = (common.wall.skews()?, common.clock.read().skew());
    if skew.put_back_since(*skews.end()) >= WallStep::LEAST_CORRECTION {
        return Some(WallStep::Correction);
    }
    (skew.0 - skews.start().0 > STEP_MILLIS).then_some(WallStep::Ordinary)
}

/// Each supervisor has one, for its own shards.
#[derive(Clone, Default)]
pub(crate) struct WallCheck {
    /// `None` while no timer follows the wall clock.
    next: Option<Moment>,
}

impl WallCheck {
    /// Checks if it is time to.
    pub(crate) fn run<'a>(
        &mut self,
        common: &Common,
        shards: impl Iterator<Item = &'a Shard>,
        now: Moment,
    ) {
        if self.next.take_if(|next| *next <= now).is_some() {
            let totals = common.totals();
            // With no timer left there is nothing to keep watching for.
            let is_empty = totals.pending + totals.pending_alarms == 0;
            if let Some(step) =
                step_since_estimates(common).or(is_empty.then_some(WallStep::Ordinary))
            {
                common.wall.forget();
                shards.for_each(|shard| shard.reestimate(step));
            }
        }
        if self.next(common) == Moment::ZERO {
            self.next = Some(now.after(WallWatch::PERIOD));
        }
    }

    /// When to [`run`](Self::run) next: at once, if the first timer has just been set.
    pub(crate) fn next(&self, common: &Common) -> Moment {
        common.wall.skews().map_or(Moment::NEVER, |_| self.next.unwrap_or(Moment::ZERO))
    }
}
