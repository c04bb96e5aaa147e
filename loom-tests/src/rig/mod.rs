//! What the models are built from: one shard, on a clock that stands still at [`NOW`].

mod event_loop;
mod probe;

pub(crate) use event_loop::EventLoop;
pub(crate) use probe::{Probe, Wakes};

use crate::clock::{Clock, Deadline, Moment, Resolution, Simulated};
use crate::entry::{Entry, Host, Joiner};
use crate::panics::PanicHandler;
use crate::shard::{Common, Evicted, Keep, Order, Shard, Shards, Totals};
use crate::sync::{self, alloc, epoch, local, stall};
use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

pub(crate) const NOW: Moment = Moment::from_micros(1_000_000);
pub(crate) const SOON: Moment = Moment::from_micros(1_001_000);
pub(crate) const FAR: Moment = Moment::from_micros(9_000_000);

/// Unless `LOOM_MAX_PREEMPTIONS` says otherwise.
const PREEMPTIONS: usize = 3;

/// Explores `scenario`. Every execution must free each entry and drop each closure exactly once.
pub(crate) fn explore(scenario: impl Fn() + Send + Sync + 'static) {
    explore_within(0, scenario);
}

/// Explores `scenario` under both orders, each time on a new rig that is stopped afterwards.
pub(crate) fn model(scenario: impl Fn(&Rig) + Clone + Send + Sync + 'static) {
    on_rigs(0, scenario);
}

/// The same with one preemption less, for a model that would take minutes.
pub(crate) fn big_model(scenario: impl Fn(&Rig) + Clone + Send + Sync + 'static) {
    on_rigs(1, scenario);
}

/// The same with three less, for a model that places its preemptions itself.
pub(crate) fn scripted_model(scenario: impl Fn(&Rig) + Clone + Send + Sync + 'static) {
    on_rigs(3, scenario);
}

/// A [`big_model`] for each of `cases`.
pub(crate) fn big_model_each<T: Copy + Send + Sync + 'static>(
    cases: impl IntoIterator<Item = T>,
    scenario: impl Fn(&Rig, T) + Copy + Send + Sync + 'static,
) {
    cases.into_iter().for_each(|case| big_model(move |rig| scenario(rig, case)));
}

/// A [`model`] for each of `cases`.
pub(crate) fn model_each<T: Copy + Send + Sync + 'static>(
    cases: impl IntoIterator<Item = T>,
    scenario: impl Fn(&Rig, T) + Copy + Send + Sync + 'static,
) {
    cases.into_iter().for_each(|case| model(move |rig| scenario(rig, case)));
}

fn explore_within(fewer_preemptions: usize, scenario: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    let bound = builder.preemption_bound.unwrap_or(PREEMPTIONS);
    builder.preemption_bound = Some(bound.saturating_sub(fewer_preemptions));
    builder.max_branches = 5_000;
    builder.check(move || {
        stall::disarm();
        scenario();
        local::end_thread();
        epoch::collect();
        sync::arc::assert_all_freed();
        alloc::assert_all_freed();
        probe::assert_all_dropped();
    });
}

fn on_rigs(fewer_preemptions: usize, scenario: impl Fn(&Rig) + Clone + Send + Sync + 'static) {
    for order in [Order::Loose, Order::Strict] {
        let scenario = scenario.clone();
        explore_within(fewer_preemptions, move || {
            let rig = Rig::new(order, None);
            scenario(&rig);
            rig.stop();
        });
    }
}

/// How far a due task has come before the race starts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Cell,
    Wheel,
    Ready,
}

pub(crate) const STAGES: [Stage; 3] = [Stage::Cell, Stage::Wheel, Stage::Ready];

#[derive(Clone)]
pub(crate) struct Rig {
    pub(crate) shards: sync::Arc<Shards>,
    pub(crate) panics: Arc<PanicHandler>,
}

impl Rig {
    pub(crate) fn new(order: Order, capacity: Option<usize>) -> Self {
        let clock = Clock::Simulated(Simulated::new(NOW, UNIX_EPOCH + Duration::from_secs(1)));
        let shards = Shards::new(1, sync::Arc::new(Common::new(clock, order, capacity, [].into())));
        Self { shards, panics: Arc::default() }
    }

    pub(crate) fn spawn<R: 'static>(&self, work: impl FnOnce(&Self) -> R + 'static) -> Racer<R> {
        let rig = self.clone();
        Racer::spawn(move || work(&rig))
    }

    pub(crate) fn try_task(
        &self,
        deadline: Deadline,
        probe: &Probe,
    ) -> Option<Joiner<Box<dyn Send>>> {
        self.shards.schedule_once(deadline, Resolution::FINEST, probe.once()).ok()
    }

    /// Schedules a one-shot.
    pub(crate) fn task(&self, deadline: Moment) -> (Joiner<Box<dyn Send>>, Probe) {
        let probe = Probe::new();
        (self.try_task(deadline.into(), &probe).expect("accepted"), probe)
    }

    /// Schedules a task that is due now, and then at `next`.
    pub(crate) fn repeating(&self, next: Option<Moment>) -> (Joiner<()>, Probe) {
        let probe = Probe::new();
        let task =
            self.shards.schedule_repeating(NOW.into(), Resolution::FINEST, probe.repeating(next));
        (task.ok().expect("accepted"), probe)
    }

    pub(crate) fn bring_to(&self, stage: Stage) {
        match stage {
            Stage::Cell => {}
            Stage::Wheel => _ = self.next_wake_time(),
            Stage::Ready => self.turn(),
        }
    }

    pub(crate) fn totals(&self) -> Totals {
        self.shards.common().totals()
    }

    pub(crate) fn turn(&self) {
        self.advance(NOW, &self.panics);
    }

    /// Runs the next ready task. `None` if there is none.
    pub(crate) fn run_next(&self) -> Option<bool> {
        self.pop().map(|task| self.run(task, NOW, self))
    }

    pub(crate) fn run_ready(&self) {
        while self.run_next().is_some() {}
    }

    /// One round of a worker.
    pub(crate) fn serve(&self) {
        if self.wake_time() <= NOW {
            self.turn();
        }
        self.run_ready();
    }

    /// Does all that the shard asks for. So a timer whose request was lost stays unfired.
    pub(crate) fn settle(&self) {
        while self.needed_at() <= NOW {
            self.serve();
        }
    }

    /// A worker's loop. The clock stands still, so only an unpark ends a sleep.
    pub(crate) fn work_until(&self, done: impl Fn() -> bool) {
        self.serve();
        while !done() {
            match self.needed_at() {
                due if due <= NOW => loom::thread::yield_now(),
                due => _ = self.parker().park(due, None, || self.needed_at() < due),
            }
            self.serve();
        }
    }

    pub(crate) fn shut(&self, keep: Keep) -> Evicted<'_> {
        self.close();
        self.restrict(keep, None)
    }

    /// Stops the shard as a dropped engine does.
    pub(crate) fn stop(&self) {
        self.shut(Keep::one_shots_until(NOW)).cancel(&self.panics);
        while self.totals().pending > 0 {
            self.serve();
            loom::thread::yield_now();
        }
        self.seal(&self.panics);
        assert_eq!(self.panics.caught(), 0, "the panic handler hid a failed check");
    }
}

impl Deref for Rig {
    type Target = Shard;

    fn deref(&self) -> &Shard {
        &self.shards[0]
    }
}

impl Host for Rig {
    fn panics(&self) -> &PanicHandler {
        &self.panics
    }

    fn enter(&self, _entry: &Entry, run: impl FnOnce()) {
        run();
    }
}

/// Another thread of a model.
pub(crate) struct Racer<R>(loom::thread::JoinHandle<R>);

impl<R: 'static> Racer<R> {
    pub(crate) fn spawn(work: impl FnOnce() -> R + 'static) -> Self {
        Self(loom::thread::spawn(work))
    }

    pub(crate) fn join(self) -> R {
        let thread = self.0.thread().id();
        let result = self.0.join().unwrap();
        local::end(thread);
        result
    }
}
