//! Everything that an engine's threads and schedulers share.

use super::placement::Placement;
use super::roster::{Crew, Member, Post, Roster, Seat, thread_builder};
use super::settings::{AroundTask, Settings};
use crate::clock::{Clock, Moment};
use crate::entry::{Entry, Host};
use crate::os::{self, ThreadProbe};
use crate::panics::PanicHandler;
use crate::shard::{self, Common, Shard};
use crossbeam_utils::CachePadded;
use scoped_tls::scoped_thread_local;
use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};
use std::{io, mem, ptr};

thread_local! {
    /// The engine that started this thread. It stays set while thread-locals are destroyed.
    static EMPLOYER: Cell<*const Core> = const { Cell::new(ptr::null()) };
}

scoped_thread_local!(
    /// The engine of the task that is running on this thread.
    pub(super) static TASK_ENGINE: Core
);
scoped_thread_local!(
    /// The task that is running on this thread.
    pub(super) static TASK: Entry
);

/// Lends the engine of the task that is running on this thread, if one is.
#[inline]
pub(crate) fn with_task_engine<R>(borrower: impl FnOnce(&Core) -> R) -> Option<R> {
    TASK_ENGINE.is_set().then(|| TASK_ENGINE.with(borrower))
}

/// Set once. Whoever sees it set also sees what its setter did before.
#[derive(Default)]
pub(super) struct Latch(AtomicBool);

impl Latch {
    pub(super) fn set(&self) {
        self.0.store(true, Release);
    }

    #[inline]
    pub(super) fn is_set(&self) -> bool {
        self.0.load(Acquire)
    }
}

/// Aligned so that cloning a `Scheduler` does not write the line that scheduling reads.
#[repr(align(128))]
pub(crate) struct Core {
    this: Weak<Self>,
    pub(crate) shards: Vec<Arc<Shard>>,
    routes: Box<[usize]>,
    pub(super) common: Arc<Common>,
    pub(super) settings: Settings,
    pub(crate) panics: PanicHandler,
    around_task: Option<AroundTask>,
    /// The workers' seats, by shard.
    pub(super) workers: Box<[Arc<Seat>]>,
    pub(super) roster: Roster,
    /// Every shard is closed.
    pub(super) shut_down: Latch,
    /// Every run, present and future, is asked to stop.
    pub(super) interrupted: Latch,
    /// Nothing is left to run, and the threads are to end.
    pub(super) dismissed: Latch,
    pub(crate) refused: CachePadded<AtomicU64>,
    pub(crate) stolen: CachePadded<AtomicU64>,
}

impl Core {
    pub(crate) fn new(
        settings: Settings,
        placement: &Placement,
        common: Common,
        panics: PanicHandler,
        around_task: Option<AroundTask>,
    ) -> Arc<Self> {
        crate::sync::epoch::prepare();
        let common = Arc::new(common);
        Arc::new_cyclic(|this| Self {
            this: Weak::clone(this),
            shards: (0..settings.workers).map(|_| Shard::new(Arc::clone(&common))).collect(),
            routes: placement.routes(settings.workers),
            workers: (0..settings.workers).map(|_| Arc::default()).collect(),
            common,
            settings,
            panics,
            around_task,
            roster: Roster::default(),
            shut_down: Latch::default(),
            interrupted: Latch::default(),
            dismissed: Latch::default(),
            refused: CachePadded::default(),
            stolen: CachePadded::default(),
        })
    }

    pub(crate) fn share(&self) -> Arc<Self> {
        self.this.upgrade().expect("whoever runs a task holds the core")
    }

    #[inline]
    pub(crate) fn clock(&self) -> &Clock {
        &self.common.clock
    }

    /// The shard for the core that the caller is on.
    #[inline]
    pub(crate) fn nearest_shard(&self) -> &Arc<Shard> {
        let core = os::current_core();
        &self.shards[self.routes.get(core).copied().unwrap_or_else(|| core % self.shards.len())]
    }

    pub(crate) fn is_shut_down(&self) -> bool {
        self.shut_down.is_set()
    }

    /// Whether the engine is shut down and has no task left to start.
    pub(crate) fn is_spent(&self) -> bool {
        self.is_shut_down() && self.pending() == 0
    }

    pub(super) fn pending(&self) -> u64 {
        self.shards.iter().map(|shard| shard.tally().pending).sum()
    }

    /// How many threads run tasks, and how many of them are at it now.
    pub(crate) fn threads(&self) -> (usize, usize) {
        let members = &self.roster.lock().members;
        (members.len(), members.iter().filter_map(|member| member.seat.current_run()).count())
    }

    /// Wakes an idle worker to steal. False if it is not idle.
    pub(super) fn summon_worker(&self, index: usize) -> bool {
        let was_idle = self.workers[index].summon();
        if was_idle {
            self.shards[index].bell().ring(Moment::ZERO);
        }
        was_idle
    }

    pub(super) fn count_stolen(&self, tasks: u64) {
        self.stolen.fetch_add(tasks, Relaxed);
    }

    /// The first thing that each of the engine's threads does.
    pub(super) fn employ_this_thread(&self) {
        EMPLOYER.set(self);
        os::sharpen_wakeups();
    }

    pub(crate) fn employs_this_thread(&self) -> bool {
        ptr::eq(EMPLOYER.get(), self)
    }

    /// Starts a thread that runs tasks, and puts it on the roster until `work` returns.
    pub(super) fn hire(
        self: &Arc<Self>,
        crew: &mut Crew,
        (post, seat): (Post, Arc<Seat>),
        name: &str,
        work: impl FnOnce(&Self, &Seat) + Send + 'static,
    ) -> io::Result<()> {
        let (core, own_seat) = (Arc::clone(self), Arc::clone(&seat));
        let thread = thread_builder(&self.settings, name).spawn(move || {
            core.employ_this_thread();
            own_seat.probe.get_or_init(ThreadProbe::current);
            work(&core, &own_seat);
            core.roster.leave(&own_seat);
        })?;
        crew.members.push(Member { post, seat, thread, sighting: None });
        Ok(())
    }

    fn call_around(&self, around: &AroundTask, run: impl FnOnce()) {
        let mut run = Some(run);
        let mut run_once = || run.take().into_iter().for_each(|run| run());
        self.panics.contain(|| around(&mut run_once));
        // A hook that forgets the task, or panics before it, must not lose it.
        run_once();
    }
}

impl Host for Core {
    #[inline]
    fn panics(&self) -> &PanicHandler {
        &self.panics
    }

    #[inline]
    fn enter(&self, entry: &Entry, run: impl FnOnce()) {
        TASK_ENGINE.set(self, || {
            TASK.set(entry, || match &self.around_task {
                Some(around) => self.call_around(around, run),
                None => run(),
            });
        });
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        // Whoever drives the engine keeps the core until the last task has finished.
        shard::retire(mem::take(&mut self.shards));
    }
}
