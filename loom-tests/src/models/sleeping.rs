//! The wake protocol. Each model ends only if the sleeper hears of a task that is due.

use super::control::reset;
use crate::clock::Moment;
use crate::rig::{FAR, NOW, Probe, Rig, SOON, Stage, big_model, model, model_each};
use crate::sync::thread;

fn submit(rig: &Rig, probe: &Probe) {
    assert!(rig.schedule_once(NOW.into(), probe.once()).is_ok());
}

#[test]
fn the_sleeper_against_a_push() {
    // With nothing to wait for, with a distant timer, and fresh from raising the wake time.
    model_each([None, Some(FAR), Some(NOW)], |rig, earlier| {
        let _earlier = earlier.map(|deadline| rig.task(deadline));
        let probe = Probe::new();
        let theirs = probe.clone();
        let producer = rig.spawn(move |rig| submit(rig, &theirs));
        rig.work_until(|| probe.runs() == 1);
        producer.join();
    });
}

/// The second reset leaves the push to the first, and may wake the sleeper before it has happened.
#[test]
fn the_sleeper_against_two_resets() {
    big_model(|rig| {
        let (task, probe) = rig.task(FAR);
        rig.bring_to(Stage::Wheel);
        let (first, second) = (task.share(), task.share());
        let first = rig.spawn(move |_| reset(&first, SOON));
        let second = rig.spawn(move |rig| {
            if second.next_deadline() == Some(SOON) {
                reset(&second, NOW);
            } else {
                rig.task(NOW); // Too early for the race: let the sleeper go.
            }
        });
        rig.work_until(|| rig.taken() > 0);
        first.join();
        second.join();
        assert!(probe.runs() == 1 || task.next_deadline() == Some(SOON));
    });
}

/// Every second push helps, and may empty the inbox just before the sleeper looks.
#[test]
fn the_sleeper_against_a_helping_producer() {
    model_each([NOW, Moment::NEVER], |rig, helpers_deadline| {
        let probe = Probe::new();
        let theirs = probe.clone();
        let producer = rig.spawn(move |rig| {
            submit(rig, &theirs);
            rig.task(helpers_deadline);
        });
        rig.work_until(|| probe.runs() == 1);
        producer.join();
    });
}

#[test]
fn the_sleeper_against_a_push_and_another_thread_that_files_it() {
    model(|rig| {
        let probe = Probe::new();
        let theirs = probe.clone();
        let producer = rig.spawn(move |rig| submit(rig, &theirs));
        let helper = rig.spawn(|rig| rig.bring_to(Stage::Wheel));
        rig.work_until(|| probe.runs() == 1);
        producer.join();
        helper.join();
    });
}

/// The watchdog fills the ring and runs nothing. The sleeper must not go by the raised wake time.
#[test]
fn the_sleeper_against_another_thread_that_fills_the_ring() {
    model(|rig| {
        let (_task, probe) = rig.task(NOW);
        let watchdog = rig.spawn(Rig::turn);
        rig.work_until(|| probe.runs() == 1);
        watchdog.join();
    });
}

#[test]
fn the_watchdog_against_a_push() {
    model(|rig| {
        let producer = rig.spawn(|rig| drop(rig.task(SOON)));
        let is_wanted = || rig.needed_at() < Moment::NEVER;
        while !is_wanted() {
            rig.common().watchdog.sleep(Moment::NEVER, is_wanted, thread::park);
        }
        assert_eq!(rig.needed_at(), SOON);
        producer.join();
    });
}

/// The wake time is raised past a task as it moves from the wheel to the ring.
#[test]
fn a_look_against_the_move_into_the_ring() {
    model(|rig| {
        let _task = rig.task(NOW);
        let looker = rig.spawn(|rig| rig.needed_at());
        rig.turn();
        assert!(looker.join() <= NOW, "a due task was out of sight");
    });
}

#[test]
fn the_sleeper_against_a_reordering_of_the_ring() {
    model(|rig| {
        let probes = [Moment::ZERO, NOW].map(|deadline| rig.task(deadline).1);
        rig.bring_to(Stage::Ring);
        let watchdog = rig.spawn(|rig| rig.let_later_tasks_pass(Moment::UNIT));
        rig.work_until(|| probes.iter().all(|probe| probe.runs() == 1));
        watchdog.join();
    });
}
