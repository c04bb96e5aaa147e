//! What the models are built from: one shard, on a clock that stands still at [`NOW`].

mod probe;

pub(crate) use probe::{Probe, Wakes};

use crate::clock::{Clock, Moment, Simulated};
use crate::entry::{Entry, Host, Joiner};
use crate::panics::PanicHandler;
use crate::shard::{Common, Evicted, Keep, Order, Role, Shard};
use crate::sync::{alloc, epoch, thread};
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

/// Explores `scenario` on a new rig, which is stopped afterwards.
pub(crate) fn model(scenario: impl Fn(&Rig) + Send + Sync + 'static) {
    explore_within(0, on_a_rig(scenario));
}

/// The same with one preemption less, for a model that would take minutes.
pub(crate) fn big_model(scenario: impl Fn(&Rig) + Send + Sync + 'static) {
    explore_within(1, on_a_rig(scenario));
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
        scenario();
        epoch::collect();
        alloc::assert_all_freed();
        probe::assert_all_dropped();
    });
}

fn on_a_rig(scenario: impl Fn(&Rig) + Send + Sync) -> impl Fn() + Send + Sync {
    move || {
        let rig = Rig::new(None);
        scenario(&rig);
        rig.stop();
    }
}

/// How far a due task has come before the race starts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Inbox,
    Wheel,
    Ring,
}

pub(crate) const STAGES: [Stage; 3] = [Stage::Inbox, Stage::Wheel, Stage::Ring];

#[derive(Clone)]
pub(crate) struct Rig {
    pub(crate) shard: Arc<Shard>,
    pub(crate) panics: Arc<PanicHandler>,
}

impl Rig {
    /// The calling thread is the one that both bells wake.
    pub(crate) fn new(capacity: Option<usize>) -> Self {
        let clock = Clock::Simulated(Simulated::new(NOW, UNIX_EPOCH + Duration::from_secs(1)));
        let shard = Shard::new(Arc::new(Common::new(clock, Order::Loose, Moment::UNIT, capacity)));
        shard.bell().adopt();
        shard.common().watchdog.adopt();
        Self { shard, panics: Arc::default() }
    }

    pub(crate) fn spawn<R: 'static>(&self, work: impl FnOnce(&Self) -> R + 'static) -> Racer<R> {
        let rig = self.clone();
        Racer(loom::thread::spawn(move || work(&rig)))
    }

    /// Schedules a one-shot.
    pub(crate) fn task(&self, deadline: Moment) -> (Joiner<impl Send + use<>>, Probe) {
        let probe = Probe::new();
        (self.schedule_once(deadline.into(), probe.once()).ok().expect("accepted"), probe)
    }

    /// Schedules a task that is due now, and then at `next`.
    pub(crate) fn repeating(&self, next: Option<Moment>) -> (Joiner<()>, Probe) {
        let probe = Probe::new();
        (self.schedule_repeating(NOW.into(), probe.repeating(next)).ok().expect("accepted"), probe)
    }

    pub(crate) fn bring_to(&self, stage: Stage) {
        match stage {
            Stage::Inbox => {}
            Stage::Wheel => _ = self.tally(),
            Stage::Ring => self.turn(),
        }
    }

    /// Advances the shard, unless another thread is at it.
    pub(crate) fn turn(&self) {
        self.advance(NOW, Role::Runner, &self.panics);
    }

    /// Runs what is in the ring.
    pub(crate) fn run_ready(&self) {
        while self.run_next(NOW, self).is_some() {}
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

    /// A worker's loop. The clock stands still, so only its bell ends a sleep.
    pub(crate) fn work_until(&self, done: impl Fn() -> bool) {
        self.serve();
        while !done() {
            match self.needed_at() {
                due if due <= NOW => loom::thread::yield_now(),
                due => self.bell().sleep(due, || self.needed_at() < due, thread::park),
            }
            self.serve();
        }
    }

    pub(crate) fn shut(&self, keep: Keep) -> Evicted<'_> {
        self.close();
        self.restrict(keep)
    }

    /// Stops the shard as a dropped engine does.
    pub(crate) fn stop(&self) {
        self.shut(Keep::one_shots_until(NOW)).cancel(&self.panics);
        while self.tally().pending > 0 {
            self.serve();
            loom::thread::yield_now();
        }
        self.seal(&self.panics);
        assert_eq!(self.panics.caught(), 0, "the panics hid a failed check");
    }
}

impl Deref for Rig {
    type Target = Arc<Shard>;

    fn deref(&self) -> &Arc<Shard> {
        &self.shard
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

impl<R> Racer<R> {
    pub(crate) fn join(self) -> R {
        self.0.join().unwrap()
    }
}
