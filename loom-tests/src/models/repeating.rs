//! A repeating task's way back into its shard.

use super::control::reset;
use crate::clock::Moment;
use crate::rig::{FAR, NOW, Rig, SOON, Stage, model, model_each};
use crate::shard::cancel;
use crate::sync::alloc;

#[test]
fn cancel_against_the_reinsert() {
    model(|rig| {
        let (task, probe) = rig.repeating(Some(FAR));
        rig.bring_to(Stage::Ready);
        let worker = rig.spawn(|rig| {
            rig.run_ready();
            rig.turn();
        });
        assert!(cancel(&task));
        worker.join();
        assert!(task.is_finished());
        drop(task);
        rig.bring_to(Stage::Wheel);
        let totals = rig.totals();
        assert_eq!((totals.pending, totals.cancelled, probe.alive(), alloc::live()), (0, 1, 0, 0));
    });
}

#[test]
fn cancel_against_the_last_run() {
    model(|rig| {
        let (task, _) = rig.repeating(None);
        rig.bring_to(Stage::Ready);
        let worker = rig.spawn(Rig::run_ready);
        let cancelled = cancel(&task);
        drop(task);
        worker.join();
        let totals = rig.totals();
        assert_eq!((totals.pending, totals.cancelled), (0, u64::from(cancelled)));
    });
}

#[test]
fn reset_against_the_reinsert() {
    model_each([Some(FAR), None], |rig, next| {
        let (task, _) = rig.repeating(next);
        rig.bring_to(Stage::Ready);
        let worker = rig.spawn(Rig::run_ready);
        let moved = reset(&task, SOON);
        worker.join();
        rig.settle();
        assert!(moved || next.is_none());
        assert_eq!(task.next_deadline(), moved.then_some(SOON));
        assert!(!moved || rig.wake_time() <= SOON);
    });
}

/// loom reports two runs that are not ordered, since each writes the closure.
#[test]
fn runs_on_two_threads_do_not_overlap() {
    model(|rig| {
        let (task, probe) = rig.repeating(Some(FAR));
        rig.bring_to(Stage::Ready);
        let worker = rig.spawn(Rig::run_ready);
        assert!(reset(&task, NOW));
        rig.serve();
        worker.join();
        rig.settle();
        assert!((1..=2).contains(&probe.runs()));
        assert_eq!(task.next_deadline(), Some(FAR));
    });
}

/// The turn may use up the reset's request before the task is back in the wheel.
#[test]
fn a_reset_and_a_turn_against_the_reinsert() {
    model(|rig| {
        let (task, _) = rig.repeating(Some(FAR));
        rig.bring_to(Stage::Ready);
        let worker = rig.spawn(Rig::run_ready);
        assert!(reset(&task, SOON));
        rig.turn();
        worker.join();
        rig.settle();
        assert_eq!(task.next_deadline(), Some(SOON));
        assert!(rig.wake_time() <= SOON, "the new deadline was lost");
    });
}

/// The task is in an inbox during its run, so either the runner or the turn puts it back.
#[test]
fn the_notice_of_an_earlier_reset_against_the_reinsert() {
    model(|rig| {
        let (task, probe) = rig.repeating(Some(FAR));
        rig.bring_to(Stage::Ready);
        assert!(reset(&task, Moment::ZERO));
        let run = rig.pop().expect("ready");
        let worker = rig.spawn(move |rig| rig.run(run, NOW, rig));
        rig.turn();
        assert!(worker.join());
        rig.settle();
        assert_eq!((probe.runs(), task.next_deadline()), (1, Some(FAR)));
        assert!(rig.wake_time() <= FAR, "the next run was lost");
    });
}
