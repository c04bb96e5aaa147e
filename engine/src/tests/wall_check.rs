//! The real wall clock cannot be stepped in a test, so these play the supervisor on a simulated one.

use crate::clock::{Clock, Moment};
use crate::driver::WallCheck;
use crate::shard::WallWatch;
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
