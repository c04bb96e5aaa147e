//! A runtime's reactor that waits for one of its own timers, with a caller that rings, the tasks and
//! the thread that help, and the runtime's end.
//!
//! The clock stands still half a tick after [`TICK`], so a timer that is set for later never fires.

use crate::clock::Moment;
use crate::driver::reactor::Reactor;
use crate::driver::reactor::on_timer::{Helpers, OnTimer, RuntimeTimer};
use crate::driver::reminders::Reminders;
use crate::rig::{FAR, NOW, Racer, Rig, Wakes, explore_big};
use crate::shard::Order;
use crate::sync::AtomicBool;
use loom::sync::{Condvar, Mutex};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Wake, Waker};

/// When the present tick began.
const TICK: Moment = Moment::from_micros(NOW.micros() - 500);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Task {
    Callers,
    Threads,
}

struct State {
    /// How far the reactor has come.
    passed: Moment,
    /// `None` once it has fired.
    timer: Option<Moment>,
    is_task_woken: bool,
    is_shut_down: bool,
}

/// The runtime, of which the model's main thread is the only worker.
#[derive(Clone)]
struct Worker(Arc<(Mutex<State>, Condvar)>);

impl Worker {
    fn change<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let result = change(&mut self.0.0.lock().unwrap());
        self.0.1.notify_one();
        result
    }
}

impl RuntimeTimer for Worker {
    fn set_timer(&mut self, at: Moment) -> Poll<()> {
        self.change(|state| {
            assert!(!state.is_shut_down, "tokio's timer would panic");
            state.timer = Some(at).filter(|&at| at > state.passed);
            if state.timer.is_some() { Poll::Pending } else { Poll::Ready(()) }
        })
    }

    fn has_fired(&self) -> bool {
        self.0.0.lock().unwrap().timer.is_none()
    }

    fn has_idle_worker(&self) -> bool {
        false
    }

    fn keeps_real_time(&self) -> bool {
        true
    }
}

impl Wake for Worker {
    fn wake(self: Arc<Self>) {
        self.change(|state| state.is_task_woken = true);
    }
}

struct Scene {
    rig: Rig,
    worker: Worker,
    reactor: Arc<Reactor<OnTimer<Worker>>>,
    /// The shards of our thread, in whose parker it sleeps.
    thread: Rig,
    reminders: Arc<Reminders>,
}

impl Scene {
    /// The reactor has come as far as `passed`, and only one of the two tasks ever runs.
    fn new(passed: Moment, running: Task) -> Self {
        let state =
            State { passed, timer: Some(Moment::NEVER), is_task_woken: false, is_shut_down: false };
        let worker = Worker(Arc::new((Mutex::new(state), Condvar::new())));
        let ([rig, ..], thread) = (Rig::for_alarms::<3>(), Rig::new(Order::Loose, None));
        let reminders = Arc::new(Reminders::new(thread.shards.clone()));
        let [callers_task, threads_task] = [Task::Callers, Task::Threads].map(|task| {
            if task == running { Arc::new(worker.clone()).into() } else { Waker::noop().clone() }
        });
        let helpers =
            Helpers { reminder: reminders.add(Waker::noop().clone()), callers_task, threads_task };
        let protocol =
            OnTimer::new(rig.shards.clone(), rig.panics.clone(), worker.clone(), helpers);
        Self { rig, worker, reactor: Arc::new(Reactor::new(protocol)), thread, reminders }
    }

    /// Sleeps until there is a task to run or a timer to fire, so a lost ring shows as a deadlock.
    fn work_until_woken(&self, wakes: &Wakes) {
        while wakes.count() == 0 {
            let mut state = self.worker.0.0.lock().unwrap();
            while !state.is_task_woken && state.timer.is_none_or(|at| at > TICK) {
                state = self.worker.0.1.wait(state).unwrap();
            }
            let is_task = std::mem::take(&mut state.is_task_woken);
            if !is_task {
                (state.passed, state.timer) = (TICK, None);
            }
            drop(state);
            self.reactor.step(if is_task { OnTimer::on_task } else { OnTimer::on_timer });
        }
    }

    /// Runs `work` beside our thread.
    fn with_our_thread(&self, work: impl FnOnce()) {
        let stopping = Arc::new(AtomicBool::new(false));
        let (reactor, reminders, is_stopping) =
            (self.reactor.clone(), self.reminders.clone(), stopping.clone());
        let thread = self.thread.spawn(move |rig| {
            while !is_stopping.load(Relaxed) {
                if reminders.pop(NOW).is_some() {
                    reactor.step(OnTimer::on_reminder);
                    continue;
                }
                let due = reminders.next();
                let is_wanted =
                    || due <= NOW || reminders.next() < due || is_stopping.load(Relaxed);
                rig.shards.common().supervisor.park(due, None, is_wanted);
            }
        });
        work();
        stopping.store(true, Relaxed);
        self.thread.shards.common().supervisor.unpark();
        thread.join();
    }
}

#[test]
fn a_task_alone_serves_a_caller_that_rings() {
    for (passed, earlier) in [(Moment::ZERO, None), (Moment::ZERO, Some(NOW)), (TICK, Some(FAR))] {
        explore_big(move || {
            let (scene, wakes) = (Scene::new(passed, Task::Callers), Wakes::new());
            let _earlier = earlier.map(|deadline| scene.rig.alarm(deadline, Wakes::new().waker()));
            let waker = wakes.waker();
            let caller = scene.rig.spawn(|rig| rig.alarm(NOW, waker));
            scene.work_until_woken(&wakes);
            drop(caller.join());
        });
    }
}

/// The callers' task waits on a blocked worker.
#[test]
fn our_thread_serves_a_caller_that_rings() {
    for (passed, earlier) in [(Moment::ZERO, None), (TICK, None), (TICK, Some(FAR))] {
        explore_big(move || {
            let (scene, wakes) = (Scene::new(passed, Task::Threads), Wakes::new());
            let _earlier = earlier.map(|deadline| scene.rig.alarm(deadline, Wakes::new().waker()));
            scene.with_our_thread(|| {
                let _alarm = scene.rig.alarm(NOW, wakes.waker());
                scene.work_until_woken(&wakes);
            });
        });
    }
}

#[test]
fn the_runtimes_end_against_our_thread_and_a_caller() {
    explore_big(|| {
        let (scene, wakes) = (Scene::new(Moment::ZERO, Task::Threads), Wakes::new());
        let (reactor, waker) = (scene.reactor.clone(), wakes.waker());
        let thread = Racer::spawn(move || reactor.step(OnTimer::on_reminder));
        let caller = scene.rig.spawn(|rig| rig.alarm(FAR, waker));
        scene.reactor.end();
        scene.worker.change(|state| state.is_shut_down = true);
        thread.join();
        assert_eq!(caller.join().is_some(), wakes.count() == 1, "it is refused or woken");
    });
}
