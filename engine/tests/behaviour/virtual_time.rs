use crate::support::*;
use shardwheel::{Tick, wait_interrupted};
use std::time::Duration;

const FRAME: Duration = Duration::from_nanos(16_666_667);

#[test]
fn advancing_by_a_delay_runs_it_even_between_two_microseconds() {
    let engine = simulated();
    for delay in [FRAME, ms(1), Duration::from_nanos(1)] {
        engine.advance(FRAME);
        let timer = engine.schedule(delay, || ()).unwrap();
        engine.advance(delay - Duration::from_nanos(1));
        assert!(!timer.is_finished());
        engine.advance(Duration::from_nanos(1));
        assert!(timer.is_finished());

        let timer = engine.schedule_at_wall(engine.wall_now() + delay, || ()).unwrap();
        engine.advance(delay);
        assert!(timer.is_finished());
    }
}

#[test]
fn each_period_brings_one_run_and_the_clock_does_not_drift() {
    let engine = simulated();
    let start = engine.now();
    engine.schedule_at_fixed_rate(FRAME, FRAME, |_| ()).unwrap().detach();
    for frames in 1..=5_000 {
        engine.advance(FRAME);
        assert_eq!(engine.stats().completed, frames);
    }
    assert!(engine.now() - (start + 5_000 * FRAME) < Duration::from_micros(1));
}

#[test]
fn any_number_of_tasks_may_wait_at_once() {
    let engine = simulated();
    for _ in 0..20_000 {
        engine.submit(|| _ = wait_interrupted(ms(1))).unwrap().detach();
    }
    engine.advance(Duration::ZERO);
    assert_eq!(engine.stats().completed, 20_000);
}

#[test]
fn a_wait_past_the_end_leaves_no_due_run_behind() {
    let engine = simulated();
    let line = Timeline::new(&engine);
    let (mark, mut wait) = (line.marker(), ms(35));
    let task = move |_: &Tick| {
        mark();
        wait_interrupted(std::mem::take(&mut wait));
    };
    engine.schedule_at_fixed_rate(ms(10), ms(10), task).unwrap().detach();
    engine.schedule(ms(42), || ()).unwrap().detach();
    engine.advance(ms(40));
    assert_eq!(line.take(), [10, 45, 45, 45]);
}
