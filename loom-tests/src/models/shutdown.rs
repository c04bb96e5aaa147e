//! Closing a shard, waiting for it to run dry, and freeing it.

use super::control::reset;
use crate::clock::Moment;
use crate::rig::{
    FAR, NOW, Probe, Rig, SOON, STAGES, Stage, big_model, explore, model, model_each,
};
use crate::shard::{self, Keep, cancel};
use crate::sync::{epoch, thread};
use std::sync::Arc;

fn shut_down(rig: &Rig) {
    rig.shut(Keep::one_shots_until(Moment::NEVER)).cancel(&rig.panics);
}

/// The watchdog's wait. A lost ring is a deadlock.
fn wait_until_spent(rig: &Rig) {
    let is_spent = || rig.tally().pending == 0;
    while !is_spent() {
        if rig.needed_at() <= NOW && rig.ready() == 0 {
            rig.turn();
        }
        let due = rig.needed_at().max(SOON);
        let is_wanted = || is_spent() || (rig.ready() == 0 && rig.needed_at() < due);
        rig.common().watchdog.sleep(due, is_wanted, thread::park);
    }
}

#[test]
fn a_schedule_against_the_drop_is_refused_or_gets_its_outcome() {
    // The distant one can take the short cut past the inbox.
    model_each([NOW, FAR], |rig, deadline| {
        let _earlier = rig.task(SOON);
        rig.bring_to(Stage::Wheel);
        let probe = Probe::new();
        let body = probe.once();
        let producer = rig.spawn(move |rig| rig.schedule_once(deadline.into(), body).ok());
        rig.stop();
        let task = producer.join();
        assert!(task.as_ref().is_none_or(|task| task.is_finished()), "accepted and stranded");
        assert_eq!(probe.runs(), usize::from(task.is_some() && deadline == NOW));
    });
}

#[test]
fn the_reinsert_against_a_shutdown() {
    model(|rig| {
        let (task, probe) = rig.repeating(Some(FAR));
        rig.bring_to(Stage::Ring);
        let worker = rig.spawn(Rig::run_ready);
        shut_down(rig);
        wait_until_spent(rig);
        worker.join();
        assert!(task.is_finished());
        assert_eq!(probe.alive(), 0);
    });
}

#[test]
fn shutdown_now_against_fire() {
    model_each(STAGES, |rig, stage| {
        let (_task, probe) = rig.task(NOW);
        rig.bring_to(stage);
        let worker = rig.spawn(Rig::serve);
        let handed_back = rig.shut(Keep::NO_TASKS).salvage(&rig.panics).len();
        worker.join();
        assert_eq!(probe.runs() + handed_back, 1);
    });
}

#[test]
fn shutdown_now_against_cancel() {
    model_each(STAGES, |rig, stage| {
        let (task, _) = rig.task(NOW);
        rig.bring_to(stage);
        let canceller = rig.spawn(move |_| cancel(&task));
        let handed_back = rig.shut(Keep::NO_TASKS).salvage(&rig.panics).len();
        assert_eq!(usize::from(canceller.join()) + handed_back, 1);
    });
}

#[test]
fn cancelling_the_last_task_ends_the_wait() {
    model(|rig| {
        let (task, _) = rig.task(FAR);
        rig.bring_to(Stage::Wheel);
        let canceller = rig.spawn(move |_| cancel(&task));
        shut_down(rig);
        wait_until_spent(rig);
        assert!(canceller.join());
    });
}

#[test]
fn starting_the_last_task_ends_the_wait() {
    model(|rig| {
        let (_task, probe) = rig.task(NOW);
        rig.bring_to(Stage::Ring);
        let worker = rig.spawn(|rig| {
            while rig.run_next(NOW, rig).is_none() {
                rig.turn();
                loom::thread::yield_now();
            }
        });
        shut_down(rig);
        wait_until_spent(rig);
        worker.join();
        assert_eq!(probe.runs(), 1);
    });
}

#[test]
fn a_reset_to_never_does_not_hold_up_a_shutdown() {
    big_model(|rig| {
        let (task, _) = rig.task(FAR);
        rig.bring_to(Stage::Wheel);
        let mover = rig.spawn(move |_| reset(&task, Moment::NEVER));
        shut_down(rig);
        wait_until_spent(rig);
        assert!(mover.join());
    });
}

#[test]
fn a_late_cancel_against_the_freeing_of_the_shard() {
    explore(|| {
        epoch::enable();
        let rig = Rig::new(None);
        let (task, _) = rig.task(FAR);
        let canceller = loom::thread::spawn(move || (cancel(&task), task));
        rig.stop();
        let _keeps_the_memory = Arc::downgrade(&rig.shard);
        shard::retire(vec![rig.shard]);
        assert!(canceller.join().unwrap().1.is_finished());
        epoch::collect();
    });
}
