//! The end of a task against its handles: who gets the result, the waker and the memory.

use crate::entry::Outcome;
use crate::rig::{FAR, NOW, Rig, Stage, Wakes, model, model_each};
use crate::shard::cancel;
use std::task::Poll;

#[test]
fn completion_against_a_dropped_handle() {
    model_each([false, true], |rig, has_waited| {
        let (mut task, probe) = rig.task(NOW);
        assert!(!has_waited || task.poll(&Wakes::new().waker()).is_pending());
        rig.bring_to(Stage::Ready);
        let worker = rig.spawn(Rig::run_ready);
        drop(task);
        worker.join();
        assert_eq!((probe.runs(), probe.alive()), (1, 0));
    });
}

#[test]
fn completion_against_two_dropped_handles() {
    model(|rig| {
        let (task, probe) = rig.task(NOW);
        rig.bring_to(Stage::Ready);
        let handle = task.share();
        let worker = rig.spawn(Rig::run_ready);
        let other = rig.spawn(move |_| drop(handle));
        drop(task);
        other.join();
        worker.join();
        assert_eq!((probe.runs(), probe.alive()), (1, 0));
    });
}

#[test]
fn a_shared_handle_sees_the_end_of_a_detached_task() {
    model(|rig| {
        let (task, _) = rig.task(NOW);
        rig.bring_to(Stage::Ready);
        let worker = rig.spawn(Rig::run_ready);
        let handle = task.share();
        drop(task);
        worker.join();
        assert!(handle.is_finished());
    });
}

#[test]
fn completion_against_a_first_and_a_second_waker() {
    model(|rig| {
        let (mut task, _) = rig.task(NOW);
        rig.bring_to(Stage::Ready);
        let worker = rig.spawn(Rig::run_ready);
        let (first, second) = (Wakes::new(), Wakes::new());
        let waits = [&first, &second].iter().all(|wakes| task.poll(&wakes.waker()).is_pending());
        worker.join();
        if waits {
            assert_eq!((first.count(), second.count()), (0, 1));
            assert!(matches!(task.poll(&first.waker()), Poll::Ready(Outcome::Returned(_))));
        }
    });
}

#[test]
fn a_cancel_against_a_waiter() {
    model(|rig| {
        let (mut task, _) = rig.task(FAR);
        rig.bring_to(Stage::Wheel);
        let handle = task.share();
        let canceller = rig.spawn(move |_| cancel(&handle));
        let wakes = Wakes::new();
        let waits = task.poll(&wakes.waker()).is_pending();
        assert!(canceller.join());
        assert_eq!(wakes.count(), usize::from(waits));
        assert!(matches!(task.poll(&wakes.waker()), Poll::Ready(Outcome::Cancelled)));
    });
}

/// The first waiter swaps the entry's table, which the shard reads meanwhile.
#[test]
fn a_first_waiter_against_the_intake() {
    model(|rig| {
        let (mut task, probe) = rig.task(NOW);
        let worker = rig.spawn(Rig::serve);
        let _ = task.poll(&Wakes::new().waker());
        drop(task);
        worker.join();
        assert_eq!(probe.runs(), 1);
    });
}
