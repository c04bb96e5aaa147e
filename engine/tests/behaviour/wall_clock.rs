use crate::support::*;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

#[test]
fn a_wall_clock_timer_waits_out_a_step_back() {
    let engine = simulated();
    let (line, noon) = (Timeline::new(&engine), UNIX_EPOCH + 12 * HOUR);
    engine.set_wall_clock(noon - ms(100));
    engine.schedule_at_wall(noon, line.marker()).unwrap().detach();
    engine.advance(ms(50));
    engine.set_wall_clock(engine.wall_now() - ms(2_000));
    engine.advance(HOUR);
    assert_eq!(line.take(), [2_100]);
}

#[test]
fn a_jump_ahead_runs_wall_clock_timers_and_leaves_the_others() {
    let engine = simulated();
    let [passed, ahead] =
        [2, 9].map(|hour| engine.schedule_at_wall(UNIX_EPOCH + hour * HOUR, || ()).unwrap());
    let relative = engine.schedule(2 * HOUR, || ()).unwrap();
    let reset = engine.schedule_at_wall(UNIX_EPOCH + HOUR, || ()).unwrap();
    assert!(reset.reset(2 * HOUR));
    let finished = || [&passed, &ahead, &relative, &reset].map(|timer| timer.is_finished());

    engine.set_wall_clock(UNIX_EPOCH + 8 * HOUR);
    engine.advance(Duration::ZERO);
    assert_eq!(finished(), [true, false, false, false]);
    engine.advance(HOUR);
    assert_eq!(finished(), [true, true, false, false]);
    engine.advance(HOUR);
    assert_eq!(finished(), [true; 4]);
}

#[test]
fn any_wall_clock_time_is_valid() {
    let engine = shardwheel::Engine::new().unwrap();
    let far = engine.schedule_at_wall(UNIX_EPOCH + 100_000 * YEAR, || ()).unwrap();
    for time in [UNIX_EPOCH - 100 * YEAR, UNIX_EPOCH, SystemTime::now() + ms(3)] {
        assert!(outcome(engine.schedule_at_wall(time, SystemTime::now).unwrap()).unwrap() >= time);
    }
    assert!(far.cancel());
}
