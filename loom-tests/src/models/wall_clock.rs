//! Timers that follow the wall clock, against the watchdog's check for a jump.

use super::control::reset;
use crate::clock::{Clock, Moment, WallStep};
use crate::entry::Joiner;
use crate::rig::{FAR, Probe, Rig, big_model, model};
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);

fn in_an_hour(rig: &Rig, probe: &Probe) -> Joiner<Box<dyn Send>> {
    let clock = &rig.shards.common().clock;
    rig.try_task(clock.at_wall(clock.wall_now() + HOUR), probe).expect("accepted")
}

fn jump_ahead(rig: &Rig) {
    let Clock::Simulated(clock) = &rig.shards.common().clock else { unreachable!() };
    clock.set_wall(clock.wall_now() + HOUR);
}

/// What the watchdog does after a jump.
fn check(rig: &Rig) {
    rig.shards.common().wall.forget();
    rig.reestimate(WallStep::Ordinary);
}

#[test]
fn a_new_timer_against_a_check_stays_watched() {
    big_model(|rig| {
        let producer = rig.spawn(|rig| in_an_hour(rig, &Probe::new()));
        check(rig);
        let _task = producer.join();
        assert!(rig.shards.common().wall.skews().is_some());
    });
}

#[test]
fn the_first_timer_starts_the_checks() {
    model(|rig| {
        let producer = rig.spawn(|rig| in_an_hour(rig, &Probe::new()));
        let is_wanted = || rig.shards.common().wall.skews().is_some();
        while !is_wanted() {
            rig.shards.common().supervisor.park(FAR, None, is_wanted);
        }
        assert!(producer.join().follows_wall_clock());
    });
}

#[test]
fn a_reset_against_a_check_has_the_last_word() {
    model(|rig| {
        let probe = Probe::new();
        let task = in_an_hour(rig, &probe);
        jump_ahead(rig);
        let watchdog = rig.spawn(check);
        assert!(reset(&task, Moment::LAST));
        watchdog.join();
        rig.settle();
        assert_eq!((probe.runs(), task.next_deadline()), (0, Some(Moment::LAST)));
    });
}
