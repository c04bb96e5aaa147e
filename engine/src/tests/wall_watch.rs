//! The real wall clock cannot be stepped in a test, so these give a simulated one the periodic checks.

use crate::clock::Clock;
use crate::state::WallWatch;
use crate::{Engine, Scheduler, Timer, VirtualEngine};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

const PERIOD: Duration = WallWatch::PERIOD;
const HOUR: Duration = Duration::from_secs(3600);

fn watched_at(hours: u32) -> (VirtualEngine, Arc<WallWatch>) {
    let engine = Engine::builder().build_virtual(UNIX_EPOCH + hours * HOUR).unwrap();
    let watch = WallWatch::new(&engine.shared.shards, Some(PERIOD));
    (engine, watch)
}

fn task_at(scheduler: &Scheduler, watch: &Arc<WallWatch>, hours: u32) -> Timer<()> {
    let timer = scheduler.schedule_at_wall(UNIX_EPOCH + hours * HOUR, || ()).unwrap();
    watch.follow(&timer.0);
    timer
}

fn step_unannounced(scheduler: &Scheduler, hours: u32) {
    let Clock::Simulated(clock) = scheduler.shared.clock() else { unreachable!() };
    clock.set_wall(UNIX_EPOCH + hours * HOUR);
}

#[test]
fn a_jump_is_noticed_within_one_period_and_then_the_checks_stop() {
    let (engine, watch) = watched_at(22);
    assert_eq!(engine.advance_to_next(), None);

    let timer = task_at(&engine, &watch, 24);
    engine.advance(3 * PERIOD);
    step_unannounced(&engine, 30);
    engine.advance(PERIOD / 2);
    assert!(!timer.is_finished());
    engine.advance(PERIOD / 2);
    assert!(timer.is_finished());

    engine.advance(PERIOD);
    assert_eq!((engine.advance_to_next(), watch.checks()), (None, 5));
}

#[test]
fn a_step_back_and_forth_between_two_checks_is_noticed() {
    let (engine, watch) = watched_at(10);
    let _far = task_at(&engine, &watch, 99);

    step_unannounced(&engine, 2);
    let aimed_meanwhile = task_at(&engine, &watch, 9);
    step_unannounced(&engine, 10);
    engine.advance(PERIOD);
    assert!(aimed_meanwhile.is_finished());
}

#[test]
fn a_check_is_neither_a_future_nor_a_part_of_a_drivers_count() {
    let driver = Engine::builder().build_driver().unwrap();
    let _task = driver.schedule_at_wall(driver.wall_now() + HOUR, || ()).unwrap();
    let (watch, shards) = (&driver.shared.wall_tasks, &driver.shared.shards);
    assert_eq!((shards.common().totals().pending_alarms, driver.stats().sleeping), (1, 0));

    let _check_now = shards.arm(0, shards.common().clock.moment(), Arc::clone(watch).into());
    assert_eq!((driver.turn(), watch.checks()), (0, 1));
}
