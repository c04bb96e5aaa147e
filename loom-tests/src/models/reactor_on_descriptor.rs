//! A runtime's reactor that waits for our descriptor, a caller that rings, and the runtime's end.

use crate::clock::Moment;
use crate::driver::reactor::on_descriptor::OnDescriptor;
use crate::driver::reactor::{Reactor, RuntimeShards};
use crate::entry::AlarmStatus;
use crate::rig::{FAR, NOW, Racer, Rig, TimerFd, Wakes, explore};
use crate::state::Precision;
use crate::sync::{Arc, UnsafeCell};
use std::ops::ControlFlow::Continue;

struct Runtime {
    reactor: Reactor<OnDescriptor<TimerFd>>,
    descriptor: TimerFd,
    shared: Arc<RuntimeShards>,
}

impl Runtime {
    /// With the rig of its exact shard.
    fn new() -> (Self, Rig) {
        let ([rig, _], descriptor) = (Rig::for_alarms(), TimerFd::new());
        let protocol =
            OnDescriptor::new(rig.shards.clone(), rig.panics.clone(), descriptor.clone());
        let shared = protocol.shards().clone();
        (Self { reactor: Reactor::new(protocol), descriptor, shared }, rig)
    }

    /// One poll that sleeps, so a lost ring shows as a deadlock.
    fn poll(&self) {
        self.descriptor.wait_until_readable();
        self.call();
    }

    fn call(&self) {
        self.reactor.step(|protocol| {
            protocol.on_readable(|| true);
            Continue(())
        });
    }
}

#[test]
fn the_reactors_turn_against_a_caller_that_rings() {
    // With nothing to wait for, on its way to wait for a distant timer, and on its way to a turn.
    for earlier in [None, Some(FAR), Some(NOW)] {
        explore(move || {
            let (runtime, rig) = Runtime::new();
            let _earlier = earlier.map(|deadline| rig.alarm(deadline, Wakes::new().waker()));
            let wakes = Wakes::new();
            let waker = wakes.waker();
            let caller = rig.spawn(|rig| rig.alarm(NOW, waker));
            while wakes.count() == 0 {
                runtime.poll();
            }
            drop(caller.join());
        });
    }
}

#[test]
fn a_future_that_finds_its_deadline_passed_sees_what_the_reactor_has_noticed() {
    explore(|| {
        let (runtime, rig) = Runtime::new();
        let _rings = rig.alarm(NOW, Wakes::new().waker());
        let readiness = std::rc::Rc::new(UnsafeCell::new(()));
        let (shared, socket) = (runtime.shared.clone(), readiness.clone());
        let task = Racer::spawn(move || {
            if shared.horizon(Precision::Exact) > Moment::ZERO {
                socket.with(|_| ());
            }
        });
        readiness.with_mut(|_| ());
        runtime.poll();
        assert_eq!(runtime.shared.horizon(Precision::Exact), NOW);
        task.join();
    });
}

#[test]
fn a_caller_against_the_runtimes_end_is_refused_or_woken() {
    explore(|| {
        let (runtime, rig) = Runtime::new();
        let wakes = Wakes::new();
        let waker = wakes.waker();
        let caller = rig.spawn(|rig| rig.alarm(FAR, waker));
        runtime.reactor.end();
        // The reactor calls every waker as it shuts down.
        runtime.call();
        if let Some(alarm) = caller.join() {
            assert_eq!((wakes.count(), alarm.status(&wakes.waker())), (1, AlarmStatus::Void));
        }
    });
}
