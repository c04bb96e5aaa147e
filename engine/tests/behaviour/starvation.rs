//! No stream of other tasks keeps a due one from starting.

use crate::support::*;
use shardwheel::{Builder, Engine, Scheduler};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::{Duration, Instant, UNIX_EPOCH};

fn engines() -> impl Iterator<Item = Engine> {
    let builders = [
        Engine::builder(),
        Engine::builder().workers(2).max_threads(2),
        Engine::builder().max_threads(1),
    ];
    builders.into_iter().map(|builder| Builder::build(builder).unwrap())
}

/// Each run schedules the next with `again`, until the engine stops.
fn chain(again: impl Fn(&Scheduler, Box<dyn FnOnce() + Send>) + Copy + Send + 'static) {
    again(&Scheduler::current(), Box::new(move || chain(again)));
}

fn ordinary_timers_run_beside(
    again: impl Fn(&Scheduler, Box<dyn FnOnce() + Send>) + Copy + Send + 'static,
) {
    for engine in engines() {
        let entered = engine.enter();
        (0..3_000).for_each(|_| chain(again));
        drop(entered);
        let timers: Vec<_> =
            (0..200).map(|n| engine.schedule(ms(n % 10), || ()).unwrap()).collect();
        timers.into_iter().for_each(|timer| outcome(timer).unwrap());
    }
}

#[test]
fn tasks_that_schedule_themselves_in_the_past_starve_nobody() {
    let past = Instant::now();
    ordinary_timers_run_beside(move |timers, task| drop(timers.schedule_at(past, task)));
    ordinary_timers_run_beside(|timers, task| drop(timers.schedule_at_wall(UNIX_EPOCH, task)));
}

#[test]
fn tasks_that_submit_themselves_starve_nobody() {
    ordinary_timers_run_beside(|timers, task| drop(timers.submit(task)));
}

#[test]
fn fixed_rates_that_never_catch_up_starve_nobody() {
    for engine in engines() {
        for _ in 0..3_000 {
            engine
                .schedule_at_fixed_rate(Duration::ZERO, Duration::from_nanos(1), |_| ())
                .unwrap()
                .detach();
        }
        outcome(engine.schedule(ms(5), || ()).unwrap()).unwrap();
    }
}

#[test]
fn a_stream_of_quick_tasks_does_not_starve_slow_ones_in_a_fixed_pool() {
    let engine = Engine::builder().workers(2).max_threads(2).build().unwrap();
    let _entered = engine.enter();
    (0..1_000).for_each(|_| chain(|timers, task| drop(timers.submit(task))));
    let slow: Vec<_> = (0..100).map(|_| engine.submit(|| thread::sleep(ms(1))).unwrap()).collect();
    slow.into_iter().for_each(|timer| outcome(timer).unwrap());
}

#[test]
fn a_past_deadline_takes_its_turn_after_the_tasks_that_are_due() {
    let engine = simulated();
    let (log, start) = (Log::new(), engine.now());
    engine.advance(HOUR);
    let [first, second] = [1, 2].map(|number| {
        let log = log.clone();
        move || log.push(number)
    });
    engine.submit(first).unwrap().detach();
    engine.schedule_at(start, second).unwrap().detach();
    engine.advance(Duration::ZERO);
    assert_eq!(log.take(), [1, 2]);
}

#[test]
fn a_stream_of_one_slow_kind_does_not_starve_another_that_has_a_thread() {
    let engine = Engine::builder().workers(2).max_threads(2).build().unwrap();
    let _entered = engine.enter();
    let meet = |barrier: &Arc<Barrier>| {
        let barrier = Arc::clone(barrier);
        engine
            .submit(move || {
                thread::sleep(ms(1));
                barrier.wait();
            })
            .unwrap()
    };
    outcome(meet(&Arc::new(Barrier::new(1)))).unwrap(); // Now the kind is known to be slow.
    for _ in 0..4 {
        chain(|timers, task| {
            drop(timers.submit(|| {
                thread::sleep(ms(1));
                task();
            }))
        });
    }
    let both = Arc::new(Barrier::new(2));
    [meet(&both), meet(&both)].into_iter().for_each(|timer| outcome(timer).unwrap());
}

#[test]
fn in_a_fixed_pool_a_stream_of_short_tasks_does_not_starve_a_long_kind() {
    fn short(timers: shardwheel::Scheduler) {
        std::thread::sleep(std::time::Duration::from_micros(100));
        let _until_the_drop = timers.clone().submit(move || short(timers));
    }
    let engine = shardwheel::Engine::builder().workers(2).max_threads(2).build().unwrap();
    (0..200).for_each(|_| short(engine.scheduler()));
    let long: Vec<_> =
        (0..20).map(|_| engine.submit(|| std::thread::sleep(ms(5))).unwrap()).collect();
    long.into_iter().for_each(|timer| outcome(timer).unwrap());
}
