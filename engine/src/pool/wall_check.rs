//! Notices when the wall clock has jumped ahead, and has the timers that follow it aimed anew.
//!
//! A backward step needs no watching: a timer that comes up early finds that out, and waits again.

use super::core::Core;
use crate::clock::Moment;
use std::time::Duration;

const PERIOD: Duration = Duration::from_secs(5);
/// A smaller step is not told from the noise of reading two clocks.
const STEP_MILLIS: i64 = 50;

#[derive(Default)]
pub(super) struct WallCheck {
    /// `None` while no timer follows the wall clock.
    next: Option<Moment>,
}

impl WallCheck {
    /// Checks if it is time to, and returns when to be called again.
    pub(super) fn run(&mut self, core: &Core, now: Moment) -> Moment {
        let watch = &core.common.wall;
        if self.next.take_if(|next| *next <= now).is_some() {
            let skew = core.clock().read().skew();
            let has_jumped = watch.lowest().is_some_and(|old| skew.0 - old.0 > STEP_MILLIS);
            // With no task left, this finds out whether there is anything to keep watching for.
            if has_jumped || core.pending() == 0 {
                watch.forget();
                core.shards.iter().for_each(|shard| shard.reestimate());
            }
        }
        if self.needs_starting(core) {
            self.next = Some(now.after(PERIOD));
        }
        self.next.unwrap_or(Moment::NEVER)
    }

    pub(super) fn needs_starting(&self, core: &Core) -> bool {
        self.next.is_none() && core.common.wall.lowest().is_some()
    }
}

/// The real wall clock cannot be stepped in a test, so these play the watchdog on a simulated one.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::clock::Clock;
    use crate::{Engine, Scheduler};
    use std::time::UNIX_EPOCH;

    const HOUR: Duration = Duration::from_secs(3600);

    fn step_unannounced(scheduler: &Scheduler, hours: u32) {
        let Clock::Simulated(clock) = scheduler.core.clock() else { unreachable!() };
        clock.set_wall(UNIX_EPOCH + hours * HOUR);
    }

    #[test]
    fn a_jump_is_noticed_within_one_period_and_then_the_checks_stop() {
        let engine = Engine::builder().build_virtual(UNIX_EPOCH + 22 * HOUR).unwrap();
        let mut check = WallCheck::default();
        let mut look = || check.run(&engine.core, engine.core.clock().moment());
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
        check.run(&engine.core, engine.core.clock().moment());

        step_unannounced(&engine, 2);
        let aimed_meanwhile = engine.schedule_at_wall(UNIX_EPOCH + 9 * HOUR, || ()).unwrap();
        step_unannounced(&engine, 10);
        engine.advance(PERIOD);
        check.run(&engine.core, engine.core.clock().moment());
        engine.advance(Duration::ZERO);
        assert!(aimed_meanwhile.is_finished());
    }
}
