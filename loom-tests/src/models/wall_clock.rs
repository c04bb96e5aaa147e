//! Timers that follow the wall clock, against a step of that clock.

use super::control::reset;
use crate::clock::{Clock, Moment, Resolution};
use crate::entry::Joiner;
use crate::rig::{NOW, Probe, Rig, Wakes, big_model, model};
use crate::wall_watch::{Estimated, WallStep, WallWatch, wall_deadline};
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const HOUR: Duration = Duration::from_secs(3600);

fn at(rig: &Rig, watch: &Arc<WallWatch>, time: SystemTime, probe: &Probe) -> Joiner<Box<dyn Send>> {
    let deadline = wall_deadline(time, Resolution::FINEST, &rig.shards.common().clock);
    let task = rig.try_task(deadline, probe).expect("accepted");
    watch.follow(&task);
    task
}

fn set_wall(rig: &Rig, time: SystemTime) {
    let Clock::Simulated(clock) = &rig.shards.common().clock else { unreachable!() };
    clock.set_wall(time);
}

/// What the watch's alarm does.
fn check(watch: &Arc<WallWatch>) {
    watch.wake_by_ref();
}

#[test]
fn a_new_timer_against_a_revision_stays_watched() {
    big_model(|rig| {
        let (watch, probe) = (WallWatch::new(&rig.shards, None), Probe::new());
        let (theirs, their_probe) = (Arc::clone(&watch), probe.clone());
        let producer = rig.spawn(move |rig| at(rig, &theirs, UNIX_EPOCH + HOUR, &their_probe));
        watch.revise_all();
        let _task = producer.join();
        set_wall(rig, UNIX_EPOCH + HOUR);
        check(&watch);
        rig.settle();
        assert_eq!(probe.runs(), 1);
    });
}

/// Counts its revisions as a waker's wakes.
impl Estimated for Waker {
    fn revise(&self, watch: &Arc<WallWatch>, _step: WallStep) {
        self.wake_by_ref();
        watch.record(watch.skew());
    }
}

#[test]
fn a_new_future_against_a_check_that_finds_nothing_stays_watched() {
    big_model(|rig| {
        let (watch, revisions) =
            (WallWatch::new(&rig.shards, Some(WallWatch::PERIOD)), Wakes::new());
        let (theirs, future) = (Arc::clone(&watch), Arc::new(revisions.waker()));
        let owner = rig.spawn(move |_| {
            theirs.add(Arc::downgrade(&future) as _);
            theirs.record(theirs.skew());
            future
        });
        check(&watch);
        let (_future, before) = (owner.join(), revisions.count());
        assert!(rig.totals().pending_alarms > 0);
        set_wall(rig, UNIX_EPOCH + HOUR);
        check(&watch);
        assert_eq!(revisions.count(), before + 1);
    });
}

#[test]
fn a_reset_against_a_step_has_the_last_word() {
    model(|rig| {
        let (watch, probe) = (WallWatch::new(&rig.shards, None), Probe::new());
        let task = at(rig, &watch, UNIX_EPOCH + HOUR, &probe);
        set_wall(rig, UNIX_EPOCH + HOUR);
        let checker = rig.spawn(move |_| check(&watch));
        assert!(reset(&task, Moment::LAST));
        checker.join();
        rig.settle();
        assert_eq!((probe.runs(), task.next_deadline()), (0, Some(Moment::LAST)));
    });
}

#[test]
fn a_reset_against_a_start_that_a_step_back_has_put_off_has_the_last_word() {
    model(|rig| {
        let (watch, probe) = (WallWatch::new(&rig.shards, None), Probe::new());
        set_wall(rig, UNIX_EPOCH + HOUR);
        let task = at(rig, &watch, UNIX_EPOCH + HOUR, &probe);
        rig.turn();
        set_wall(rig, UNIX_EPOCH);
        let worker = rig.spawn(Rig::run_ready);
        assert!(reset(&task, NOW));
        worker.join();
        rig.settle();
        assert_eq!(probe.runs(), 1);
    });
}
