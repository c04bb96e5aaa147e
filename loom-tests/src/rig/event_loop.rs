//! A loop that sleeps on a descriptor, as the user of a `Driver` does.

use super::{NOW, Rig};
use crate::clock::Moment;
use crate::driver::announcement::announce;
use crate::driver::reactor::on_descriptor::Descriptor;
use crate::sync::stall;
use loom::sync::{Condvar, Mutex};
use std::sync::Arc;

/// A timerfd on the clock that stands still: each setting replaces the one before.
#[derive(Clone)]
pub(crate) struct TimerFd(Arc<(Mutex<Moment>, Condvar)>);

impl TimerFd {
    pub(crate) fn new() -> Self {
        Self(Arc::new((Mutex::new(Moment::NEVER), Condvar::new())))
    }

    pub(crate) fn wait_until_readable(&self) {
        let mut set_for = self.0.0.lock().unwrap();
        while *set_for > NOW {
            set_for = self.0.1.wait(set_for).unwrap();
        }
    }
}

impl Descriptor for TimerFd {
    fn set(&self, time: Moment) {
        stall::step();
        *self.0.0.lock().unwrap() = time;
        self.0.1.notify_one();
    }
}

pub(crate) struct EventLoop(Rig, TimerFd);

impl EventLoop {
    pub(crate) fn new(rig: &Rig) -> Self {
        let descriptor = TimerFd::new();
        let theirs = descriptor.clone();
        rig.shards.common().supervisor.set_notifier(move || theirs.set(Moment::ZERO));
        Self(rig.clone(), descriptor)
    }

    /// Takes a turn whenever the descriptor is readable, so a lost wake-up shows as a deadlock.
    pub(crate) fn run_until(&self, done: impl Fn() -> bool) {
        let Self(rig, descriptor) = self;
        let parker = &rig.shards.common().supervisor;
        while !done() {
            if announce(parker, || rig.needed_at(), |until| descriptor.set(until)) <= NOW {
                loom::thread::yield_now();
            }
            descriptor.wait_until_readable();
            parker.retract();
            rig.serve();
        }
    }
}
