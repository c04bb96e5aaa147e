//! What timers cost while nothing happens. Each of these needs a fresh process to mean anything.

use super::churn::cancel_all;
use super::window::Delays;
use crate::contenders::Contender;
use crate::measure::{cores, resident, rest, sleeps};
use shardwheel::Engine;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

/// Resident bytes for each of `live` pending timers, the handle included.
pub fn bytes_per_timer<C: Contender>(live: usize) -> f64 {
    let (contender, mut random) = (C::start(), fastrand::Rng::with_seed(1));
    contender.enter(|| {
        let before = resident();
        let timers: Vec<_> =
            (0..live).map(|_| contender.schedule(Delays::LONG.draw(&mut random))).collect();
        rest();
        let bytes = (resident() - before) / live as f64;
        cancel_all(&contender, timers);
        bytes
    })
}

/// The most that resident memory grows, in bytes, after the first hundredth of `pairs`.
pub fn growth<C: Contender>(contender: &C, pairs: usize) -> f64 {
    let mut random = fastrand::Rng::with_seed(1);
    let mut slice = || {
        for _ in 0..pairs / 100 {
            assert!(contender.cancel(contender.schedule(Delays::LONG.draw(&mut random))));
        }
        resident()
    };
    contender.enter(|| {
        let baseline = slice();
        (1..100).map(|_| slice() - baseline).fold(0.0, f64::max)
    })
}

/// [`growth`] on an engine whose every thread is blocked in a task.
pub fn growth_while_blocked(pairs: usize) -> f64 {
    let engine =
        Engine::builder().workers(cores()).max_threads(cores()).build().expect("an engine");
    let gate = Arc::new(Barrier::new(cores() + 1));
    for gate in (0..cores()).map(|_| Arc::clone(&gate)) {
        engine.submit(move || (0..2).for_each(|_| _ = gate.wait())).expect("accepted").detach();
    }
    gate.wait();
    let bytes = growth(&engine, pairs);
    gate.wait();
    bytes
}

/// Wake-ups per second while the only timer is an hour away.
pub fn idle_wakeups<C: Contender>(watch: Duration) -> f64 {
    let contender = C::start();
    let timer = contender.enter(|| contender.schedule(Duration::from_secs(3600)));
    thread::sleep(Duration::from_millis(100));
    let before = sleeps();
    thread::sleep(watch);
    let wakeups = sleeps() - before - 1; // One sleep was this thread's.
    cancel_all(&contender, [timer]);
    wakeups as f64 / watch.as_secs_f64()
}
