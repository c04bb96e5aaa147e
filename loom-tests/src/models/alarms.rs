//! The engine's side of a `Sleep`.

use crate::clock::Moment;
use crate::entry::{Alarm, AlarmStatus};
use crate::rig::{FAR, NOW, Rig, SOON, Stage, Wakes, big_model, big_model_each, model, model_each};
use crate::sync::alloc;

const STAGES: [Stage; 2] = [Stage::Cell, Stage::Wheel];

fn arm(rig: &Rig, deadline: Moment, stage: Stage) -> (Alarm, Wakes) {
    let wakes = Wakes::new();
    let alarm = rig.alarm(deadline, wakes.waker()).expect("the shard runs");
    rig.bring_to(stage);
    (alarm, wakes)
}

#[test]
fn fire_against_a_poll() {
    model_each(STAGES, |rig, stage| {
        let wakes = Wakes::new();
        let waker = wakes.waker();
        let alarm = rig.alarm(NOW, waker.clone()).expect("the shard runs");
        rig.bring_to(stage);
        let worker = rig.spawn(Rig::turn);
        assert_ne!(alarm.status(&waker), AlarmStatus::Void);
        assert_ne!(alarm.status(&Wakes::new().waker()), AlarmStatus::Waiting);
        worker.join();
        assert_eq!((wakes.count(), alarm.status(&waker)), (1, AlarmStatus::Fired));
        rig.shards.disarm(alarm);
    });
}

#[test]
fn fire_against_a_reset_to_later() {
    model_each(STAGES, |rig, stage| {
        let (alarm, wakes) = arm(rig, NOW, stage);
        let worker = rig.spawn(Rig::turn);
        let moved = rig.shards.reset_alarm(&alarm, FAR);
        worker.join();
        rig.settle();
        assert_eq!(wakes.count(), usize::from(!moved));
        assert!(!moved || rig.wake_time() <= FAR);
        rig.shards.disarm(alarm);
    });
}

#[test]
fn the_intake_against_a_reset_to_earlier() {
    model_each(STAGES, |rig, stage| {
        let (alarm, wakes) = arm(rig, FAR, stage);
        let worker = rig.spawn(Rig::turn);
        assert!(rig.shards.reset_alarm(&alarm, NOW));
        worker.join();
        rig.settle();
        assert_eq!(wakes.count(), 1);
        rig.shards.disarm(alarm);
    });
}

#[test]
fn fire_against_a_drop() {
    model_each(STAGES, |rig, stage| {
        let (alarm, wakes) = arm(rig, NOW, stage);
        let worker = rig.spawn(Rig::turn);
        rig.shards.disarm(alarm);
        worker.join();
        rig.bring_to(Stage::Wheel);
        assert!(wakes.count() <= 1);
        assert_eq!(alloc::live(), 0);
    });
}

#[test]
fn a_first_poll_against_the_drop_of_the_engine_is_refused_or_woken() {
    model(|rig| {
        let wakes = Wakes::new();
        let waker = wakes.waker();
        let sleeper = rig.spawn(move |rig| rig.alarm(FAR, waker));
        rig.stop();
        if let Some(alarm) = sleeper.join() {
            assert_eq!(wakes.count(), 1);
            assert_eq!(alarm.status(&wakes.waker()), AlarmStatus::Void);
            rig.shards.disarm(alarm);
        }
    });
}

#[test]
fn a_reset_to_earlier_against_the_drop_of_the_engine_wakes_the_task() {
    big_model_each(STAGES, |rig, stage| {
        let (alarm, wakes) = arm(rig, FAR, stage);
        let sleeper = rig.spawn(move |rig| (rig.shards.reset_alarm(&alarm, SOON), alarm).1);
        rig.stop();
        let alarm = sleeper.join();
        assert_eq!(wakes.count(), 1);
        rig.shards.disarm(alarm);
    });
}

/// The shard knows the segment, so it may sort and cancel the alarm before the push is refused.
#[test]
fn a_reset_to_earlier_that_is_refused_leaks_no_segment() {
    big_model(|rig| {
        let (alarm, wakes) = arm(rig, FAR, Stage::Cell);
        rig.turn();
        let stopper = rig.spawn(Rig::stop);
        rig.shards.reset_alarm(&alarm, SOON);
        stopper.join();
        assert_eq!(wakes.count(), 1);
        rig.shards.disarm(alarm);
    });
}

#[test]
fn a_drop_against_the_drop_of_the_engine() {
    big_model_each(STAGES, |rig, stage| {
        let (alarm, _) = arm(rig, FAR, stage);
        let sleeper = rig.spawn(move |rig| rig.shards.disarm(alarm));
        rig.stop();
        sleeper.join();
        assert_eq!(alloc::live(), 0);
    });
}
