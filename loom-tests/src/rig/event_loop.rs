//! A loop that sleeps on a descriptor, as the user of a `Driver` does.

use super::{NOW, Rig};
use crate::announcement::announce;
use crate::clock::Moment;
use crate::sync::stall;
use loom::sync::{Condvar, Mutex};
use std::sync::Arc;

/// A timerfd on the clock that stands still: each setting replaces the one before.
struct Descriptor {
    set_for: Mutex<Moment>,
    changed: Condvar,
}

impl Descriptor {
    fn set(&self, time: Moment) {
        stall::step();
        *self.set_for.lock().unwrap() = time;
        self.changed.notify_one();
    }

    fn wait_until_readable(&self) {
        let mut set_for = self.set_for.lock().unwrap();
        while *set_for > NOW {
            set_for = self.changed.wait(set_for).unwrap();
        }
    }
}

pub(crate) struct EventLoop(Rig, Arc<Descriptor>);

impl EventLoop {
    pub(crate) fn new(rig: &Rig) -> Self {
        let descriptor =
            Arc::new(Descriptor { set_for: Mutex::new(Moment::NEVER), changed: Condvar::new() });
        let theirs = Arc::clone(&descriptor);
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
