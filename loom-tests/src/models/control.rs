//! `cancel` and `reset` against the shard, and against each other.

use crate::clock::Moment;
use crate::entry::Entry;
use crate::rig::{FAR, NOW, Probe, Rig, SOON, STAGES, Stage, big_model, explore, model_each};
use crate::shard::{Order, cancel};
use crate::sync::alloc;

pub(super) fn reset(task: &Entry, deadline: Moment) -> bool {
    crate::shard::reset(task, |_| deadline)
}

#[test]
fn cancel_against_fire() {
    model_each(STAGES, |rig, stage| {
        let (task, probe) = rig.task(NOW);
        rig.bring_to(stage);
        let worker = rig.spawn(Rig::serve);
        let cancelled = cancel(&task);
        assert!(!cancelled || probe.alive() == 0, "the closure outlived its cancel");
        drop(task);
        worker.join();
        rig.settle();
        assert_eq!(probe.runs(), usize::from(!cancelled));
        assert_eq!(rig.totals().cancelled, u64::from(cancelled));
    });
}

#[test]
fn reset_to_later_against_fire() {
    model_each(STAGES, |rig, stage| {
        let (task, probe) = rig.task(NOW);
        rig.bring_to(stage);
        let worker = rig.spawn(Rig::serve);
        let moved = reset(&task, FAR);
        worker.join();
        rig.settle();
        assert_eq!(probe.runs(), usize::from(!moved));
        assert!(!moved || rig.wake_time() <= FAR, "the new deadline was lost");
    });
}

#[test]
fn reset_to_later_and_back_against_fire() {
    model_each(STAGES, |rig, stage| {
        let (task, probe) = rig.task(NOW);
        rig.bring_to(stage);
        let worker = rig.spawn(Rig::serve);
        reset(&task, FAR);
        reset(&task, NOW);
        worker.join();
        rig.settle();
        assert_eq!(probe.runs(), 1);
    });
}

#[test]
fn reset_to_earlier_against_the_intake() {
    model_each([Stage::Cell, Stage::Wheel], |rig, stage| {
        let (task, probe) = rig.task(FAR);
        rig.bring_to(stage);
        let worker = rig.spawn(Rig::turn);
        assert!(reset(&task, NOW));
        worker.join();
        rig.settle();
        assert_eq!(probe.runs(), 1);
    });
}

#[test]
fn cancel_against_the_intake_leaves_nothing_in_the_wheel() {
    model_each([Stage::Cell, Stage::Wheel], |rig, stage| {
        let (task, _) = rig.task(FAR);
        rig.bring_to(stage);
        let worker = rig.spawn(Rig::turn);
        assert!(cancel(&task));
        drop(task);
        worker.join();
        assert!(alloc::live() == 0 || rig.wake_time() < FAR, "nobody would come for its memory");
        rig.bring_to(Stage::Wheel);
        assert_eq!((rig.totals().pending, alloc::live()), (0, 0));
    });
}

#[test]
fn cancel_against_cancel() {
    model_each(STAGES, |rig, stage| {
        let (task, _) = rig.task(NOW);
        rig.bring_to(stage);
        let handle = task.share();
        let other = rig.spawn(move |_| cancel(&handle));
        let mine = cancel(&task);
        drop(task);
        assert_ne!(mine, other.join());
        assert_eq!(rig.totals().cancelled, 1);
    });
}

#[test]
fn cancel_against_reset_and_fire() {
    big_model(|rig| {
        let (task, probe) = rig.task(FAR);
        rig.bring_to(Stage::Wheel);
        let handle = task.share();
        let worker = rig.spawn(Rig::serve);
        let mover = rig.spawn(move |_| reset(&handle, NOW));
        let cancelled = cancel(&task);
        assert!(mover.join() || cancelled);
        worker.join();
        rig.settle();
        assert_eq!(probe.runs(), usize::from(!cancelled));
        assert_eq!(rig.totals().pending, 0);
    });
}

#[test]
fn reset_against_reset() {
    let cases = [Stage::Cell, Stage::Wheel].map(|stage| [(stage, SOON), (stage, Moment::LAST)]);
    model_each(cases.concat(), |rig, (stage, theirs)| {
        let (task, probe) = rig.task(FAR);
        rig.bring_to(stage);
        let handle = task.share();
        let other = rig.spawn(move |_| reset(&handle, theirs));
        assert!(reset(&task, NOW) && other.join());
        let last = task.next_deadline().expect("it waits");
        rig.settle();
        assert_eq!(probe.runs(), usize::from(last == NOW));
        assert!(last == NOW || rig.wake_time() <= theirs);
    });
}

#[test]
fn two_schedules_against_the_last_place() {
    explore(|| {
        let rig = Rig::new(Order::Loose, Some(1));
        let schedule = |rig: &Rig| rig.try_task(FAR.into(), &Probe::new()).is_some();
        let other = rig.spawn(schedule);
        assert_ne!(schedule(&rig), other.join());
        rig.stop();
    });
}

#[test]
fn a_place_is_free_once_its_task_is_not_pending() {
    explore(|| {
        let rig = Rig::new(Order::Loose, Some(1));
        let _first = rig.task(NOW);
        rig.bring_to(Stage::Ready);
        let producer = rig.spawn(|rig| (rig.totals().pending == 0).then(|| drop(rig.task(FAR))));
        rig.run_ready();
        producer.join();
        rig.stop();
    });
}
