//! A driver in the user's loop. Each model ends only if its descriptor tells of every task that is due.

use super::control::reset;
use crate::rig::{EventLoop, FAR, NOW, Probe, Stage, big_model, model, model_each};

#[test]
fn the_loop_against_a_schedule() {
    // With nothing to wait for, with a distant timer, and fresh from a turn.
    model_each([None, Some(FAR), Some(NOW)], |rig, earlier| {
        let (event_loop, _earlier) =
            (EventLoop::new(rig), earlier.map(|deadline| rig.task(deadline)));
        let probe = Probe::new();
        let theirs = probe.clone();
        let producer = rig.spawn(move |rig| drop(rig.try_task(NOW.into(), &theirs)));
        event_loop.run_until(|| probe.runs() == 1);
        producer.join();
    });
}

#[test]
fn the_loop_against_a_reset_to_earlier() {
    model(|rig| {
        let (event_loop, (task, probe)) = (EventLoop::new(rig), rig.task(FAR));
        rig.bring_to(Stage::Wheel);
        let producer = rig.spawn(move |_| assert!(reset(&task, NOW)));
        event_loop.run_until(|| probe.runs() == 1);
        producer.join();
    });
}

/// A slow caller may set the descriptor for a sleep that has already ended. Of its schedule, only
/// that part is here: two whole ones beside the loop have too many interleavings.
#[test]
fn the_loop_against_a_schedule_and_a_late_notification() {
    big_model(|rig| {
        let (event_loop, probe) = (EventLoop::new(rig), Probe::new());
        let theirs = probe.clone();
        let slow = rig.spawn(|rig| rig.shards.common().supervisor.unpark());
        let producer = rig.spawn(move |rig| drop(rig.try_task(NOW.into(), &theirs)));
        event_loop.run_until(|| probe.runs() == 1);
        slow.join();
        producer.join();
    });
}
