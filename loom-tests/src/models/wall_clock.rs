//! Timers that follow the wall clock, against the watchdog's check for a jump.

use super::control::reset;
use crate::clock::{Clock, Moment};
use crate::entry::Joiner;
use crate::rig::{FAR, Probe, Rig, model};
use crate::sync::thread;
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);

fn in_an_hour(rig: &Rig, probe: &Probe) -> Joiner<Box<dyn Send>> {
    let clock = &rig.common().clock;
    rig.schedule_once(clock.at_wall(clock.wall_now() + HOUR), probe.once()).ok().expect("accepted")
}

fn jump_ahead(rig: &Rig) {
    let Clock::Simulated(clock) = &rig.common().clock else { unreachable!() };
    clock.set_wall(clock.wall_now() + HOUR);
}

/// What the watchdog does after a jump.
fn check(rig: &Rig) {
    rig.common().wall.forget();
    rig.reestimate();
}

#[test]
fn a_new_timer_against_a_check_stays_watched() {
    model(|rig| {
        let producer = rig.spawn(|rig| in_an_hour(rig, &Probe::new()));
        check(rig);
        let _task = producer.join();
        assert!(rig.common().wall.lowest().is_some());
    });
}

#[test]
fn the_first_timer_starts_the_checks() {
    model(|rig| {
        let _earlier = rig.task(FAR); // So that the wake time rings no bell.
        let producer = rig.spawn(|rig| in_an_hour(rig, &Probe::new()));
        let is_wanted = || rig.common().wall.lowest().is_some();
        while !is_wanted() {
            rig.common().watchdog.sleep(FAR, is_wanted, thread::park);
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
