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

/// The real wall clock cannot be stepped in a test, so these play the supervisor on a simulated one.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::clock::Clock;
    use crate::{Engine, Scheduler};
    use std::time::{Duration, UNIX_EPOCH};

    const PERIOD: Duration = WallWatch::PERIOD;
    const HOUR: Duration = Duration::from_secs(3600);

    /// Returns when to look next.
    fn look(check: &mut WallCheck, scheduler: &Scheduler) -> Moment {
        let shards = &scheduler.shared.shards;
        check.run(shards.common(), shards.iter(), shards.common().clock.moment());
        check.next(shards.common())
    }

    fn step_unannounced(scheduler: &Scheduler, hours: u32) {
        let Clock::Simulated(clock) = scheduler.shared.clock() else { unreachable!() };
        clock.set_wall(UNIX_EPOCH + hours * HOUR);
    }

    #[test]
    fn a_jump_is_noticed_within_one_period_and_then_the_checks_stop() {
        let engine = Engine::builder().build_virtual(UNIX_EPOCH + 22 * HOUR).unwrap();
        let mut check = WallCheck::default();
        let mut look = || look(&mut check, &engine);
        assert_eq!(look(), Moment::NEVER);

        let timer = engine.schedule_at_wall(UNIX_EPOCH + 24 * HOUR, || ()).unwrap();
        assert_eq!(look().instant(), engine.now() + PERIOD);
        step_unannounced(&engine, 30);
        engine.advance(PERIOD);
        assert!(!timer.is_finished());
        look();
        engine.advance(Duration::ZERO);
        assert!(timer.is_finished());

        engine.advance(PERIOD);
        assert_eq!(look(), Moment::NEVER);
    }

    #[test]
    fn a_step_back_and_forth_between_two_checks_is_noticed() {
        let engine = Engine::builder().build_virtual(UNIX_EPOCH + 10 * HOUR).unwrap();
        let mut check = WallCheck::default();
        let _far = engine.schedule_at_wall(UNIX_EPOCH + 99 * HOUR, || ()).unwrap();
        look(&mut check, &engine);

        step_unannounced(&engine, 2);
        let aimed_meanwhile = engine.schedule_at_wall(UNIX_EPOCH + 9 * HOUR, || ()).unwrap();
        step_unannounced(&engine, 10);
        engine.advance(PERIOD);
        look(&mut check, &engine);
        engine.advance(Duration::ZERO);
        assert!(aimed_meanwhile.is_finished());
    }
}
