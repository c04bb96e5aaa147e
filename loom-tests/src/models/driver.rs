//! The driver for futures: two shards under one supervisor, of which one may have a grace.
//!
//! Each model ends only if the driver hears of every alarm that has no grace left.

use crate::clock::Moment;
use crate::entry::Alarm;
use crate::rig::{NOW, Rig, SOON, Wakes, explore};
use std::task::Waker;
use std::time::Duration;

/// It reaches past [`SOON`].
const WINDOW: Duration = Duration::from_millis(2);

struct Driver {
    exact: Rig,
    adaptive: Rig,
}

impl Driver {
    /// Sleeps with `grace` and takes turns, until `wakes` has been woken.
    fn run_until_woken(&self, grace: Duration, wakes: &Wakes) {
        let due = || self.exact.overdue_at().min(self.adaptive.overdue_at());
        while wakes.count() == 0 {
            self.adaptive.set_grace(grace);
            match due() {
                until if until <= NOW => {
                    self.exact.serve();
                    self.adaptive.serve();
                }
                until => {
                    self.exact.shards.common().supervisor.park(until, None, || due() < until);
                }
            }
        }
    }
}

fn driver_model(scenario: fn(&Driver)) {
    explore(move || {
        let [exact, adaptive] = Rig::for_alarms();
        let driver = Driver { exact, adaptive };
        scenario(&driver);
        driver.exact.stop();
    });
}

fn arm(rig: &Rig, deadline: Moment, waker: Waker) -> Alarm {
    rig.alarm(deadline, waker).expect("the shard runs")
}

#[test]
fn an_exact_alarm_against_a_sleep_with_a_raised_grace() {
    driver_model(|driver| {
        let (dense, exact) = (Wakes::new(), Wakes::new());
        let _dense = arm(&driver.adaptive, NOW, dense.waker());
        let waker = exact.waker();
        let producer = driver.exact.spawn(|rig| arm(rig, NOW, waker));
        driver.run_until_woken(WINDOW, &exact);
        assert_eq!(dense.count(), 1, "it shares the wake-up");
        drop(producer.join());
    });
}

/// By the old grace, the alarm could wait for the end of the driver's sleep.
#[test]
fn an_alarm_against_a_grace_that_is_lowered() {
    driver_model(|driver| {
        let _ends_the_sleep = arm(&driver.exact, SOON, Wakes::new().waker());
        let wakes = Wakes::new();
        let waker = wakes.waker();
        let producer = driver.adaptive.spawn(|rig| arm(rig, NOW, waker));
        driver.adaptive.set_grace(WINDOW);
        driver.run_until_woken(Duration::ZERO, &wakes);
        drop(producer.join());
    });
}
