use crate::support::*;
use shardwheel::{Scheduler, Tick, time, wait_interrupted};
use std::future::{pending, ready};
use std::thread;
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

#[test]
fn timers_run_on_time_however_deep_the_waits_nest() {
    let engine = simulated();
    let line = Timeline::new(&engine);
    for start in 0..350 {
        let mark = line.marker();
        let task = move || {
            mark();
            wait_interrupted(HOUR);
        };
        engine.schedule(ms(start), task).unwrap().detach();
    }
    engine.advance(Duration::ZERO);
    assert_eq!(line.take(), Vec::from_iter(0..350));
}

#[test]
fn block_on_takes_one_deadline_at_a_time() {
    let engine = simulated();
    let line = Timeline::new(&engine);
    engine.schedule(HOUR, || ()).unwrap().detach();
    engine.block_on(async {
        assert!(time::timeout(ms(5_000), time::sleep(ms(30_000))).await.is_err());
        assert_eq!(line.now(), 5_000);
        for _ in 0..10 {
            time::sleep(ms(100)).await;
        }
        assert!(time::timeout(ms(7), time::sleep(ms(7))).await.is_ok());
    });
    engine.block_on(ready(()));
    assert_eq!((line.now(), engine.stats().completed), (6_007, 0));
}

#[test]
fn block_on_never_ends_a_sleep_early_between_two_microseconds() {
    let engine = simulated();
    engine.block_on(async {
        for delay in [FRAME, Duration::from_nanos(1), YEAR] {
            let start = time::now();
            time::sleep(delay).await;
            assert!(time::now() - (start + delay) < Duration::from_micros(1));
            assert!(time::now() >= start + delay);
        }
    });
}

#[test]
fn block_on_runs_tasks_and_repeating_tasks() {
    let engine = simulated();
    let start = engine.now();
    engine.block_on(async {
        let timers = Scheduler::current();
        let _hourly = timers.schedule_at_fixed_rate(HOUR, HOUR, |_| ()).unwrap().cancel_on_drop();
        time::sleep(24 * HOUR).await;
        assert_eq!(timers.stats().completed, 24);
        let ran_at = timers.schedule(ms(1), time::now).unwrap().await.unwrap();
        assert_eq!(ran_at, start + 24 * HOUR + ms(1));
    });
}

#[test]
fn block_on_hears_of_timers_from_other_threads() {
    let engine = simulated();
    let line = Timeline::new(&engine);
    engine.schedule(Duration::MAX, || ()).unwrap().detach();
    for _ in 0..200 {
        // It leaves a wake time behind that is earlier than the other thread's timer.
        engine.schedule(ms(1), || ()).unwrap().cancel();
        let (timers, (sender, receiver)) = (engine.scheduler(), tokio::sync::oneshot::channel());
        let setter = thread::spawn(move || {
            timers.schedule(ms(10), || ()).unwrap().join().unwrap();
            futures_executor::block_on(timers.sleep(ms(5)));
            sender.send(()).unwrap();
        });
        engine.block_on(receiver).unwrap();
        setter.join().unwrap();
    }
    assert_eq!(line.now(), 200 * 15);
}

#[test]
fn block_on_leaves_the_clock_alone_while_nothing_will_be_due() {
    let engine = simulated();
    let (start, (sender, receiver)) = (engine.now(), tokio::sync::oneshot::channel());
    engine.block_on(async {
        time::timeout(ms(1), pending::<()>()).await.unwrap_err();
        thread::spawn(move || sender.send(()));
        time::timeout(Duration::MAX, receiver).await.unwrap().unwrap();
    });
    assert_eq!(engine.now(), start + ms(1));
}

#[test]
fn runs_that_catch_up_behind_overlapping_waits_keep_their_order() {
    let engine = simulated();
    let line = Timeline::new(&engine);
    for (first, period) in [(10, 10), (30, 20)] {
        let (mark, mut wait) = (line.marker(), ms(35));
        let task = move |_: &Tick| {
            mark();
            wait_interrupted(std::mem::take(&mut wait));
        };
        engine.schedule_at_fixed_rate(ms(first), ms(period), task).unwrap().detach();
    }
    engine.schedule(ms(60), || ()).unwrap().detach();
    engine.advance(ms(25));
    assert_eq!(line.take()[..3], [10, 30, 65]);
}
