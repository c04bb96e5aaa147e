//! What the models are built from: shards on a clock that stands still at [`NOW`].

mod event_loop;
mod explore;
mod probe;

pub(crate) use event_loop::{EventLoop, TimerFd};
pub(crate) use explore::{
    big_model, big_model_each, explore, explore_big, model, model_each, scripted_model,
    two_shard_model,
};
pub(crate) use probe::{Probe, Wakes};

use crate::clock::{Clock, Moment, Resolution, Simulated, WallTime};
use crate::entry::{Alarm, Basis, Deadline, Entry, EntryType, Host, Joiner, Unconfirmed};
use crate::panics::PanicHandler;
use crate::shard::{Common, Evicted, Keep, Order, Routing, Shard, Shards, Totals};
use crate::sync::{self, local};
use crate::wall_watch::WallWatch;
use std::ops::Deref;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, UNIX_EPOCH};

pub(crate) const NOW: Moment = Moment::from_micros(1_000_000);
pub(crate) const SOON: Moment = Moment::from_micros(1_001_000);
pub(crate) const FAR: Moment = Moment::from_micros(9_000_000);

/// How far a due task has come before the race starts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Cell,
    Wheel,
    Ready,
}

pub(crate) const STAGES: [Stage; 3] = [Stage::Cell, Stage::Wheel, Stage::Ready];

/// An engine's shards. It derefs to one of them, and takes the turns of that one.
#[derive(Clone)]
pub(crate) struct Rig {
    pub(crate) shards: sync::Arc<Shards>,
    index: usize,
    pub(crate) panics: Arc<PanicHandler>,
}

impl Rig {
    pub(crate) fn new(order: Order, capacity: Option<usize>) -> Self {
        let [rig] = Self::with_shards(order, capacity);
        rig
    }

    /// One rig for each shard of one engine.
    pub(crate) fn with_shards<const COUNT: usize>(
        order: Order,
        capacity: Option<usize>,
    ) -> [Self; COUNT] {
        Self::routed(order, capacity, Routing::Free)
    }

    /// One rig for each shard of a driver for futures.
    pub(crate) fn for_alarms<const COUNT: usize>() -> [Self; COUNT] {
        Self::routed(Order::Loose, None, Routing::ByCaller)
    }

    fn routed<const COUNT: usize>(
        order: Order,
        capacity: Option<usize>,
        routing: Routing,
    ) -> [Self; COUNT] {
        let clock = Clock::Simulated(Simulated::new(NOW, UNIX_EPOCH + Duration::from_secs(1)));
        let common = Common::new(clock, order, capacity, [].into());
        let shards = Shards::new(COUNT, common, routing);
        let first = Self { shards, index: 0, panics: Arc::default() };
        std::array::from_fn(|index| Self { index, ..first.clone() })
    }

    /// Has the calling thread's timers go to this shard.
    pub(crate) fn adopt(&self) {
        self.shards.adopt(self.index);
    }

    /// Sets an alarm in this shard.
    pub(crate) fn alarm(&self, deadline: Moment, waker: Waker) -> Option<Alarm> {
        self.shards.arm(self.index, deadline, waker)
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
        let (once, finest) = (EntryType::Once, Resolution::FINEST);
        self.shards.admit(once, deadline, finest, probe.once(), Unconfirmed::once).ok()
    }

    pub(crate) fn try_repeating(&self, next: Option<Moment>, probe: &Probe) -> Option<Joiner<()>> {
        let (repeating, body) = (EntryType::Repeating, probe.repeating(next));
        self.shards
            .admit(repeating, NOW.into(), Resolution::FINEST, body, Unconfirmed::repeating)
            .ok()
    }

    /// Schedules a one-shot.
    pub(crate) fn task(&self, deadline: Moment) -> (Joiner<Box<dyn Send>>, Probe) {
        let probe = Probe::new();
        (self.try_task(deadline.into(), &probe).expect("accepted"), probe)
    }

    /// Schedules a task that is due now, and then at `next`.
    pub(crate) fn repeating(&self, next: Option<Moment>) -> (Joiner<()>, Probe) {
        let probe = Probe::new();
        (self.try_repeating(next, &probe).expect("accepted"), probe)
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
        self.shards.iter().for_each(Shard::close);
        self.shards.iter().map(|shard| shard.restrict(keep, None)).collect()
    }

    /// Stops all the shards as a dropped engine does.
    pub(crate) fn stop(&self) {
        self.shut(Keep::one_shots_until(NOW)).cancel(&self.panics);
        while self.totals().pending > 0 {
            (0..self.shards.len()).for_each(|index| Self { index, ..self.clone() }.serve());
            loom::thread::yield_now();
        }
        self.shards.iter().for_each(|shard| shard.seal(&self.panics));
        assert_eq!(self.panics.caught(), 0, "the panic handler hid a failed check");
    }
}

impl Deref for Rig {
    type Target = Shard;

    fn deref(&self) -> &Shard {
        &self.shards[self.index]
    }
}

impl Host for Rig {
    fn panics(&self) -> &PanicHandler {
        &self.panics
    }

    fn enter(&self, _entry: &Entry, run: impl FnOnce()) {
        run();
    }

    fn confirms(&self, Basis(target): Basis) -> bool {
        self.shards.common().clock.read().has_reached(WallTime(target))
    }

    fn review(&self, task: &Entry) {
        WallWatch::new(&self.shards, None).follow(task);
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
