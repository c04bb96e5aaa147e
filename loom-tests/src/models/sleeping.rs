//! The wake protocol. Each model ends only if the sleeper hears of a task that is due.

use super::control::reset;
use crate::clock::Clock;
use crate::clock::Moment;
use crate::rig::{FAR, NOW, Probe, Rig, SOON, Stage, Wakes, big_model, model, model_each};
use crate::shard::Side;
use std::time::Duration;

const GRACE: Duration = Duration::from_millis(1);

/// The watchdog's sleep, with no plan before `until`.
fn watch_until(rig: &Rig, until: Moment) {
    let is_wanted = || rig.overdue_at() < until;
    while !is_wanted() {
        rig.shards.common().supervisor.park(until, None, is_wanted);
    }
}

#[test]
fn the_sleeper_against_a_schedule() {
    // With nothing to wait for, with a distant timer, and fresh from raising the wake time.
    model_each([None, Some(FAR), Some(NOW)], |rig, earlier| {
        let _earlier = earlier.map(|deadline| rig.task(deadline));
        let probe = Probe::new();
        let theirs = probe.clone();
        let producer = rig.spawn(move |rig| drop(rig.try_task(NOW.into(), &theirs)));
        rig.work_until(|| probe.runs() == 1);
        producer.join();
    });
}

/// The second append may find its segment still in the inbox, and then pushes nothing.
#[test]
fn the_sleeper_against_an_earlier_deadline_in_one_segment() {
    big_model(|rig| {
        let probe = Probe::new();
        let theirs = probe.clone();
        let _turns_the_shard = rig.task(NOW);
        let producer = rig.spawn(move |rig| {
            rig.task(FAR);
            rig.try_task(NOW.into(), &theirs);
        });
        rig.work_until(|| probe.runs() == 1);
        producer.join();
    });
}

/// The second reset leaves the push to the first, and the worker may come before that has happened.
#[test]
fn a_turn_between_two_resets() {
    model(|rig| {
        let (task, probe) = rig.task(FAR);
        rig.bring_to(Stage::Wheel);
        let handle = task.share();
        let first = rig.spawn(move |_| reset(&handle, SOON));
        reset(&task, NOW);
        rig.serve();
        first.join();
        rig.settle();
        assert!(probe.runs() == 1 || task.next_deadline() == Some(SOON));
    });
}

#[test]
fn the_watchdog_against_a_schedule() {
    model(|rig| {
        rig.set_grace(GRACE);
        let producer = rig.spawn(|rig| drop(rig.task(SOON)));
        watch_until(rig, Moment::NEVER);
        assert_eq!(rig.overdue_at(), SOON.after(GRACE));
        producer.join();
    });
}

/// The watchdog would look in after the grace anyway, and must hear that there is none.
#[test]
fn the_watchdog_against_a_schedule_and_a_worker_that_starts_a_slow_task() {
    big_model(|rig| {
        rig.set_grace(GRACE);
        let producer = rig.spawn(|rig| drop(rig.task(SOON)));
        let worker = rig.spawn(|rig| rig.set_grace(Duration::ZERO));
        watch_until(rig, SOON.after(GRACE));
        producer.join();
        worker.join();
    });
}

/// The wake time is raised past a task as it moves from the wheel to the ready queue.
#[test]
fn a_look_against_a_task_that_becomes_ready() {
    model_each([Side::Main, Side::Stolen], |rig, side| {
        let _task = rig.task(NOW);
        let looker = rig.spawn(|rig| rig.needed_at());
        rig.try_advance(side, NOW, &rig.panics);
        assert!(looker.join() <= NOW, "a due task was out of sight");
    });
}

#[test]
fn a_new_timer_against_one_driver_of_virtual_time_still_wakes_another() {
    big_model(|rig| {
        let Clock::Simulated(clock) = &rig.shards.common().clock else { unreachable!() };
        let sleeper = Wakes::new();
        clock.watch(&sleeper.waker());
        // Soon, or the look that the producer asks for as it ends would wake the sleeper instead.
        let producer = rig.spawn(|rig| rig.task(SOON));
        rig.next_wake_time();
        let _task = producer.join();
        assert_eq!(sleeper.count(), 1);
    });
}
