//! The pool's threads: going idle, being called, and stopping.

use crate::clock::Moment;
use crate::idle::{Idle, Status};
use crate::rig::{Racer, explore};
use crate::shard::Parker;
use crate::sync::{AtomicBool, AtomicU32, fence};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// A thread, and a flag that stands for work in the backlog or for the end of the engine.
struct Thread {
    idle: Idle,
    parker: Parker,
    is_wanted: AtomicBool,
}

impl Thread {
    fn started() -> Arc<Self> {
        let idle = Idle::new();
        idle.set_started(true);
        Arc::new(Self { idle, parker: Parker::new(), is_wanted: AtomicBool::new(false) })
    }

    fn beside<R: 'static>(self: &Arc<Self>, work: impl FnOnce(&Self) -> R + 'static) -> Racer<R> {
        let this = Arc::clone(self);
        Racer::spawn(move || work(&this))
    }

    fn notify(&self) -> bool {
        self.idle.notify(&self.parker)
    }

    fn sleep_until_called(&self) {
        while !self.idle.is_notified() && !self.is_wanted.load(Relaxed) {
            self.idle.park(&self.parker, Moment::NEVER, None, || self.is_wanted.load(Relaxed));
        }
    }
}

#[test]
fn of_two_callers_one_wakes_an_idle_thread() {
    explore(|| {
        let thread = Thread::started();
        thread.idle.enter();
        let callers = [(); 2].map(|()| thread.beside(Thread::notify));
        thread.sleep_until_called();
        let [first, second] = callers.map(Racer::join);
        assert!(first != second && thread.idle.leave());
    });
}

#[test]
fn new_work_against_a_thread_that_goes_idle() {
    explore(|| {
        let thread = Thread::started();
        let caller = thread.beside(|thread| {
            thread.is_wanted.store(true, Relaxed);
            fence(SeqCst);
            thread.notify();
        });
        thread.idle.enter();
        thread.sleep_until_called();
        caller.join();
    });
}

#[test]
fn a_thread_that_is_counted_on_does_not_stop() {
    explore(|| {
        let thread = Thread::started();
        thread.idle.enter();
        let caller = thread.beside(Thread::notify);
        let has_stopped = thread.idle.stop();
        assert_ne!(has_stopped, caller.join());
        assert_eq!(thread.idle.status() == Status::Stopped, has_stopped);
    });
}

#[test]
fn the_end_of_the_engine_against_a_thread_that_goes_idle() {
    explore(|| {
        let thread = Thread::started();
        let watchdog = thread.beside(|thread| {
            thread.is_wanted.store(true, Relaxed);
            thread.parker.unpark();
        });
        thread.idle.enter();
        thread.sleep_until_called();
        assert!(thread.idle.stop());
        watchdog.join();
    });
}

/// The first caller may be so slow that the thread is in its next sleep by then.
#[test]
fn an_unpark_for_an_earlier_sleep_does_not_hide_the_next_one() {
    explore(|| {
        let thread = Thread::started();
        let slow = thread.beside(|thread| thread.parker.unpark());
        let caller = thread.beside(|thread| {
            thread.is_wanted.store(true, Relaxed);
            thread.parker.unpark();
        });
        thread.idle.enter();
        thread.sleep_until_called();
        slow.join();
        caller.join();
    });
}

/// The first caller is held up after its call, and the second before its own. If the first could mark
/// the new sleep as over, a third would leave the wake-up to the second.
#[test]
fn a_slow_caller_does_not_take_the_next_sleep_for_its_own() {
    explore(|| {
        let (parker, calls) = (Arc::new(Parker::new()), Arc::new(AtomicU32::new(0)));
        let gates = Arc::new([(); 2].map(|()| loom::sync::Mutex::new(())));
        let (counted, held_up) = (Arc::clone(&calls), Arc::clone(&gates));
        parker.set_notifier(move || {
            held_up.get(counted.fetch_add(1, Relaxed) as usize).inspect(|gate| drop(gate.lock()));
        });
        let [(first, first_gate), (second, second_gate)] = [0, 1].map(|number| {
            let (gate, theirs) = (gates[number].lock().unwrap(), Arc::clone(&parker));
            parker.announce(Moment::NEVER);
            let caller = Racer::spawn(move || theirs.unpark());
            while calls.load(Relaxed) as usize == number {
                loom::thread::yield_now();
            }
            (caller, gate)
        });
        drop(first_gate);
        first.join();
        parker.unpark();
        assert_eq!(calls.load(Relaxed), 3);
        drop(second_gate);
        second.join();
    });
}
