//! A producer that stops for good, at each step of each call, delays no other timer.
//!
//! The stopped thread has a timer of its own that is due, and another thread sets one after the stop.
//! Only when the worker has run both does the stopped thread go on, so that the model can end.
//! The call begins either while the worker is asleep, or while it is about to run the first timer. Each
//! model runs with a worker on its parker, and with an event loop on a descriptor.

use super::control::reset;
use crate::rig::{EventLoop, FAR, NOW, Probe, Rig, Stage, Wakes, scripted_model};
use crate::shard::cancel;
use crate::sync::stall;
use loom::sync::Notify;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sleeper {
    Worker,
    EventLoop,
}

/// `prepare` runs on the producer's thread, and returns the call that is stopped.
fn stop_at_each_step<Call: FnOnce(&Rig)>(
    prepare: impl Fn(&Rig) -> Call + Copy + Send + Sync + 'static,
) {
    for sleeper in [Sleeper::Worker, Sleeper::EventLoop] {
        stop_beside(sleeper, prepare);
    }
}

fn stop_beside<Call: FnOnce(&Rig)>(
    sleeper: Sleeper,
    prepare: impl Fn(&Rig) -> Call + Copy + Send + Sync + 'static,
) {
    for (steps, worker_sleeps) in (0..).flat_map(|steps| [(steps, true), (steps, false)]) {
        let was_stopped = Arc::new(AtomicBool::new(false));
        let seen = Arc::clone(&was_stopped);
        scripted_model(move |rig| {
            let (own, other, all_ran) = (Probe::new(), Probe::new(), Arc::new(Notify::new()));
            let (probes, go_on) = ([own.clone(), other.clone()], Arc::clone(&all_ran));
            let (seen, for_other) = (Arc::clone(&seen), rig.clone());
            let event_loop = (sleeper == Sleeper::EventLoop).then(|| EventLoop::new(rig));
            let producer = rig.spawn(move |rig| {
                let call = prepare(rig);
                rig.try_task(NOW.into(), &own);
                while worker_sleeps && own.runs() == 0 {
                    loom::thread::yield_now();
                }
                stall::arm(steps, move || {
                    let probe = other.clone();
                    let second = for_other.spawn(move |rig| drop(rig.try_task(NOW.into(), &probe)));
                    while other.runs() + own.runs() < 2 {
                        go_on.wait();
                    }
                    second.join();
                });
                call(rig);
                match stall::disarm() {
                    Some(not_reached) => not_reached(),
                    None => seen.store(true, Relaxed),
                }
            });
            let done = || probes.iter().all(|probe| probe.runs() == 1);
            match event_loop {
                Some(event_loop) => event_loop.run_until(done),
                None => rig.work_until(done),
            }
            all_ran.notify();
            producer.join();
        });
        if worker_sleeps && !was_stopped.load(Relaxed) {
            return assert!(steps > 3, "the call has fewer steps than any call can have");
        }
    }
}

#[test]
fn in_a_schedule() {
    stop_at_each_step(|_| |rig: &Rig| drop(rig.task(NOW)));
}

#[test]
fn in_a_cancel() {
    for stage in [Stage::Cell, Stage::Wheel] {
        stop_at_each_step(move |rig| {
            let (task, _) = rig.task(FAR);
            rig.bring_to(stage);
            move |_: &Rig| assert!(cancel(&task))
        });
    }
}

#[test]
fn in_a_reset_to_earlier() {
    for stage in [Stage::Cell, Stage::Wheel] {
        stop_at_each_step(move |rig| {
            let (task, _) = rig.task(FAR);
            rig.bring_to(stage);
            move |_: &Rig| assert!(reset(&task, NOW))
        });
    }
}

#[test]
fn in_the_poll_and_drop_of_a_future() {
    stop_at_each_step(|_| {
        |rig: &Rig| {
            let alarm = rig.alarm(NOW, Wakes::new().waker());
            rig.shards.disarm(alarm.expect("the shard runs"));
        }
    });
}
