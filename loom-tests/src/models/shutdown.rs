//! Closing a shard, waiting for it to run dry, and freeing it.

use super::control::reset;
use crate::clock::{Moment, Resolution};
use crate::entry::{EntryType, Joiner, Unconfirmed};
use crate::rig::{
    FAR, NOW, Probe, Racer, Rig, SOON, STAGES, Stage, Wakes, big_model, big_model_each, explore,
    model,
};
use crate::shard::{self, Keep, Order, cancel};
use crate::sync::epoch;
use loom::thread::yield_now;
use std::sync::{Arc, Mutex};
use std::{mem, ptr};

fn shut_down(rig: &Rig) {
    rig.shut(Keep::one_shots_until(Moment::NEVER)).cancel(&rig.panics);
}

/// Returns how many one-shots it has handed back.
fn shut_down_now(rig: &Rig) -> usize {
    let mut handed_back = rig.shut(Keep::NO_TASKS).salvage(&rig.panics).len();
    loop {
        handed_back += rig.take_unstarted().salvage(&rig.panics).len();
        if rig.totals().pending_one_shots == 0 {
            return handed_back;
        }
        yield_now();
    }
}

/// The worker's part, until `task` has been evicted. A lost request is a deadlock.
fn work_until_evicted(rig: &Rig, probe: &Probe) {
    rig.work_until(|| probe.alive() == 0);
}

/// The watchdog's wait, for calls that begin after the shutdown. A lost unpark is a deadlock.
fn wait_until_spent(rig: &Rig) {
    let is_spent = || rig.totals().pending == 0;
    while !is_spent() {
        rig.shards.common().supervisor.park(NOW, None, is_spent);
    }
}

#[test]
fn a_schedule_against_the_drop_is_refused_or_gets_its_outcome() {
    // Whether or not the shard knows the segment, and whether or not the append pushes it.
    let cases = [(None, NOW), (Some(FAR), NOW), (Some(SOON), FAR), (None, Moment::NEVER)];
    big_model_each(cases, |rig, (earlier, deadline)| {
        let _earlier = earlier.map(|deadline| rig.task(deadline));
        let (stopper, probe) = (rig.spawn(Rig::stop), Probe::new());
        let task = rig.try_task(deadline.into(), &probe);
        stopper.join();
        assert!(task.as_ref().is_none_or(|task| task.is_finished()), "accepted and stranded");
        assert_eq!(probe.runs(), usize::from(task.is_some() && deadline == NOW));
        assert_eq!(
            rig.totals().scheduled,
            u64::from(earlier.is_some()) + u64::from(task.is_some())
        );
    });
}

/// The shard knows the segment, so it may sort and run the task before the push is refused.
#[test]
fn a_repeating_task_that_is_refused_has_not_run() {
    big_model(|rig| {
        let (_earlier, probe) = (rig.task(FAR), Probe::new());
        rig.turn();
        let stopper = rig.spawn(|rig| {
            rig.shut(Keep::one_shots_until(NOW).with_repeating(true)).cancel(&rig.panics);
            rig.serve();
        });
        let task = rig.try_repeating(Some(FAR), &probe);
        stopper.join();
        rig.settle();
        assert_eq!(probe.runs(), usize::from(task.is_some()));
    });
}

/// As a callback in C may. The call that sets the task still has to find out whether it was refused.
#[test]
fn a_task_may_free_its_own_handle_before_its_push_is_refused() {
    big_model(|rig| {
        let _earlier = rig.task(FAR);
        rig.turn();
        let stopper = rig.spawn(Rig::stop);
        let place = Arc::new(Mutex::new(None::<Joiner<()>>));
        let own = Arc::clone(&place);
        let free_the_handle = move || {
            let handle = own.lock().unwrap().take();
            drop(handle.expect("stored before the run"));
        };
        let allocate = |body, timing| {
            let (task, entry) = Unconfirmed::once(body, timing);
            // SAFETY: one of the two copies is forgotten below.
            *place.lock().unwrap() = Some(unsafe { ptr::read(&task.handle) });
            (task, entry)
        };
        match rig.shards.admit(
            EntryType::Once,
            NOW.into(),
            Resolution::FINEST,
            free_the_handle,
            allocate,
        ) {
            Ok(original) => mem::forget(original),
            Err(_) => mem::forget(place.lock().unwrap().take()),
        }
        stopper.join();
        assert!(place.lock().unwrap().is_none(), "accepted and not run");
    });
}

#[test]
fn a_task_does_not_follow_an_alarm_into_a_closed_shard() {
    model(|rig| {
        shut_down(rig);
        let alarm = rig.alarm(SOON, Wakes::new().waker()).expect("not sealed");
        assert!(rig.try_task(FAR.into(), &Probe::new()).is_none());
        rig.shards.disarm(alarm);
    });
}

#[test]
fn the_reinsert_against_a_shutdown() {
    model(|rig| {
        let (task, probe) = rig.repeating(Some(FAR));
        rig.bring_to(Stage::Ready);
        let run = rig.pop().expect("ready");
        let stand_in = rig.spawn(move |rig| rig.run(run, NOW, rig));
        shut_down(rig);
        work_until_evicted(rig, &probe);
        stand_in.join();
        assert!(task.is_finished());
    });
}

#[test]
fn two_ready_tasks_with_one_deadline_outlast_a_shutdown() {
    model(|rig| {
        let probes = [(); 2].map(|()| rig.task(NOW).1);
        rig.bring_to(Stage::Ready);
        let worker = rig.spawn(Rig::turn);
        shut_down(rig);
        worker.join();
        rig.turn();
        shut_down(rig);
        rig.settle();
        assert_eq!(probes.map(|probe| probe.runs()), [1; 2]);
    });
}

#[test]
fn shutdown_now_against_fire() {
    big_model_each(STAGES, |rig, stage| {
        let (_task, probe) = rig.task(NOW);
        rig.bring_to(stage);
        let worker = rig.spawn(Rig::serve);
        let handed_back = shut_down_now(rig);
        worker.join();
        assert_eq!(probe.runs() + handed_back, 1);
    });
}

#[test]
fn shutdown_now_against_cancel() {
    big_model_each(STAGES, |rig, stage| {
        let (task, _) = rig.task(NOW);
        rig.bring_to(stage);
        let canceller = rig.spawn(move |_| cancel(&task));
        let handed_back = shut_down_now(rig);
        assert_eq!(usize::from(canceller.join()) + handed_back, 1);
    });
}

#[test]
fn shutdown_now_hands_back_a_task_that_is_between_two_cells() {
    big_model(|rig| {
        let (task, _) = rig.task(FAR);
        let mover = rig.spawn(move |rig| {
            reset(&task, SOON);
            rig.turn();
        });
        assert_eq!(shut_down_now(rig), 1);
        mover.join();
    });
}

#[test]
fn a_move_against_a_shutdown_that_does_not_keep_the_task() {
    big_model(|rig| {
        let (task, probe) = rig.task(FAR);
        let mover = rig.spawn(move |_| reset(&task, SOON));
        rig.shut(Keep::one_shots_until(NOW)).cancel(&rig.panics);
        work_until_evicted(rig, &probe);
        mover.join();
    });
}

#[test]
fn cancelling_the_last_task_ends_the_wait() {
    model(|rig| {
        let (task, _) = rig.task(FAR);
        shut_down(rig);
        let canceller = rig.spawn(move |_| cancel(&task));
        wait_until_spent(rig);
        assert!(canceller.join());
    });
}

#[test]
fn starting_the_last_task_ends_the_wait() {
    model(|rig| {
        let (_task, probe) = rig.task(NOW);
        shut_down(rig);
        let worker = rig.spawn(Rig::settle);
        wait_until_spent(rig);
        worker.join();
        assert_eq!(probe.runs(), 1);
    });
}

#[test]
fn a_reset_to_never_does_not_hold_up_a_shutdown() {
    big_model_each([Stage::Cell, Stage::Wheel], |rig, stage| {
        let (task, probe) = rig.task(FAR);
        rig.bring_to(stage);
        let mover = rig.spawn(move |_| reset(&task, Moment::NEVER));
        shut_down(rig);
        work_until_evicted(rig, &probe);
        assert!(mover.join());
    });
}

#[test]
fn a_late_cancel_against_the_freeing_of_the_shards() {
    explore(|| {
        epoch::enable();
        let rig = Rig::new(Order::Loose, None);
        let (task, _) = rig.task(FAR);
        let canceller = Racer::spawn(move || (cancel(&task), task));
        rig.stop();
        let shards = rig.shards.clone();
        drop(rig);
        shard::retire(shards);
        assert!(canceller.join().1.is_finished());
    });
}
