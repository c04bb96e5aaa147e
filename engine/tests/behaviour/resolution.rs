use crate::support::*;
use std::time::{Duration, UNIX_EPOCH};

const STEP: Duration = ms(100);

#[test]
fn deadlines_and_resets_round_up_and_other_schedulers_are_left_alone() {
    let engine = simulated();
    let (coarse, start) = (engine.with_resolution(STEP), engine.now());
    let line = Timeline::new(&engine);
    for delay in [0, 1, 99, 100, 101] {
        coarse.schedule(ms(delay), line.marker()).unwrap().detach();
    }
    coarse.schedule_at(start - ms(1), line.marker()).unwrap().detach();
    engine.schedule(ms(7), line.marker()).unwrap().detach();
    let moved = coarse.schedule(HOUR, line.marker()).unwrap();
    assert!(moved.handle().reset(ms(250)));
    engine.advance(HOUR);
    assert_eq!(line.take(), [0, 0, 7, 100, 100, 100, 200, 300]);
}

#[test]
fn a_fixed_rate_is_rounded_and_does_not_drift() {
    let engine = simulated();
    let coarse = engine.with_resolution(STEP);
    let line = Timeline::new(&engine);
    let mark = line.marker();
    coarse.schedule_at_fixed_rate(ms(130), ms(130), move |_| mark()).unwrap().detach();
    engine.advance(ms(700));
    assert_eq!(line.take(), [200, 300, 400, 600, 700]);
}

#[test]
fn futures_are_rounded_too() {
    let engine = simulated();
    let (coarse, start) = (engine.with_resolution(STEP), engine.now());
    let mut sleep = coarse.sleep(ms(1));
    engine.block_on(&mut sleep);
    assert_eq!(engine.now(), start + STEP);
    sleep.reset_after(ms(101));
    engine.block_on(sleep);
    assert_eq!(engine.now(), start + 3 * STEP);
}

#[test]
fn a_time_on_the_wall_clock_is_rounded_on_that_clock() {
    let engine = simulated();
    let line = Timeline::new(&engine);
    engine
        .with_resolution(STEP)
        .schedule_at_wall(UNIX_EPOCH + ms(130), line.marker())
        .unwrap()
        .detach();
    engine.advance(HOUR);
    assert_eq!(line.take(), [200]);
}

#[test]
fn any_step_is_valid() {
    let engine = simulated();
    let [finest, endless] =
        [Duration::ZERO, Duration::MAX].map(|step| engine.with_resolution(step));
    let [exact, never] = [&finest, &endless].map(|timers| timers.schedule(ms(1), || ()).unwrap());
    let due = endless.submit(|| ()).unwrap();
    engine.advance(ms(1));
    assert_eq!([exact, never, due].map(|timer| timer.is_finished()), [true, false, true]);
}
