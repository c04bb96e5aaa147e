//! An engine apart from whatever keeps its time: its shards, its settings, and how it is stopped.

mod interrupt;
mod precision;
mod settings;
mod shutdown;
mod spawn;
mod task;
mod wall_watch;

pub use interrupt::interrupted;
pub(crate) use interrupt::{interrupt, park_task_until};
pub(crate) use precision::Precision;
pub(crate) use settings::{Hooks, Settings};
pub(crate) use shutdown::{shutdown, shutdown_now, stop};
pub(crate) use task::{running_task, with_task_engine};
pub(crate) use wall_watch::{Estimated, WallStep, WallWatch, wall_deadline};

use crate::clock::Clock;
use crate::entry::Held;
use crate::os;
use crate::panics::PanicHandler;
use crate::shard::{self, Common, Keep, Routing, Shards};
use crossbeam_utils::CachePadded;
use settings::{AroundTask, OnThreadStart};
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock, Weak};

/// What keeps an engine's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// A pool for its tasks and a thread for its futures, which start with it.
    Threads,
    /// The engine has threads, but each starts when it is first needed, and a tokio runtime may fire its own futures.
    Global,
    /// Whoever takes its turns, in real or in virtual time. Tasks and futures share one shard.
    Turns,
}

/// What an engine needs to know of its pool.
pub(crate) trait Executor: Send + Sync {
    fn threads(&self) -> ThreadCounts;

    /// Gives up the due tasks that `keep` does not allow, and takes no more of them.
    fn restrict(&self, keep: Keep) -> Vec<DueTask>;
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ThreadCounts {
    pub(crate) alive: usize,
    pub(crate) busy: usize,
}

/// A due task, and the index of its shard.
pub(crate) struct DueTask {
    pub(crate) entry: Held,
    pub(crate) shard: usize,
}

/// Set once. Whoever sees it set also sees what its setter did before.
#[derive(Default)]
pub(crate) struct Latch(AtomicBool);

impl Latch {
    pub(crate) fn set(&self) {
        self.0.store(true, Release);
    }

    #[inline]
    pub(crate) fn is_set(&self) -> bool {
        self.0.load(Acquire)
    }
}

/// Aligned so that cloning a `Scheduler` does not write the line that scheduling reads.
#[repr(align(128))]
pub(crate) struct Shared {
    this: Weak<Self>,
    pub(crate) mode: Mode,
    /// For tasks.
    pub(crate) shards: Arc<Shards>,
    /// For futures: one for each [`Precision`], or else the shard for tasks.
    pub(crate) alarms: Arc<Shards>,
    /// For the tasks that follow the wall clock.
    pub(crate) wall_tasks: Arc<WallWatch>,
    /// For such futures. It has checks of its own, which a pool that is stuck does not hold up.
    pub(crate) wall_futures: Arc<WallWatch>,
    pub(crate) settings: Settings,
    pub(crate) panics: Arc<PanicHandler>,
    around_task: Option<AroundTask>,
    on_thread_start: Option<OnThreadStart>,
    /// Set when the pool has started.
    pub(crate) executor: OnceLock<Weak<dyn Executor>>,
    /// Every shard for tasks is closed.
    shut_down: Latch,
    /// Every run, present and future, is asked to stop.
    interrupted: Latch,
    pub(crate) refused: CachePadded<AtomicU64>,
    pub(crate) stolen: CachePadded<AtomicU64>,
}

impl Shared {
    pub(crate) fn new(mode: Mode, settings: Settings, common: Common, hooks: Hooks) -> Arc<Self> {
        crate::sync::epoch::prepare();
        os::count_forks();
        let count = if mode == Mode::Turns { 1 } else { settings.workers };
        let shards = Shards::new(count, common, Routing::Free);
        // Whoever steps a simulated clock has the estimates revised there and then.
        let checks = (!shards.common().clock.is_simulated()).then_some(WallWatch::PERIOD);
        let wall_tasks = WallWatch::new(&shards, checks);
        let (alarms, wall_futures) = if mode == Mode::Turns {
            (Arc::clone(&shards), Arc::clone(&wall_tasks))
        } else {
            let alarms = shards.for_alarms(Precision::Adaptive.shard_count());
            (Arc::clone(&alarms), WallWatch::new(&alarms, checks))
        };
        Arc::new_cyclic(|this| Self {
            this: Weak::clone(this),
            mode,
            shards,
            alarms,
            wall_tasks,
            wall_futures,
            settings,
            panics: Arc::new(PanicHandler::new(hooks.on_panic)),
            around_task: hooks.around_task,
            on_thread_start: hooks.on_thread_start,
            executor: OnceLock::new(),
            shut_down: Latch::default(),
            interrupted: Latch::default(),
            refused: CachePadded::default(),
            stolen: CachePadded::default(),
        })
    }

    pub(crate) fn share(&self) -> Arc<Self> {
        self.this.upgrade().expect("whoever has a reference holds a count")
    }

    #[inline]
    pub(crate) fn clock(&self) -> &Clock {
        &self.shards.common().clock
    }

    #[inline]
    pub(crate) fn is_inherited(&self) -> bool {
        self.shards.common().is_inherited()
    }

    /// Whether it keeps the time of a tokio runtime.
    #[inline]
    #[cfg(feature = "tokio")]
    pub(crate) fn follows_a_runtime(&self) -> bool {
        self.settings.runtime.is_some()
    }

    /// How many of the pending alarms are checks of the wall clock, and so no futures.
    pub(crate) fn pending_checks(&self) -> u64 {
        let has_own_checks = self.mode != Mode::Turns && self.wall_futures.has_alarm();
        u64::from(self.wall_tasks.has_alarm()) + u64::from(has_own_checks)
    }

    pub(crate) fn is_shut_down(&self) -> bool {
        self.shut_down.is_set() || self.is_inherited()
    }

    /// Whether the engine is shut down and has no task left to start.
    pub(crate) fn is_spent(&self) -> bool {
        self.is_shut_down() && self.shards.common().totals().pending == 0
    }

    pub(crate) fn executor(&self) -> Option<Arc<dyn Executor>> {
        self.executor.get()?.upgrade()
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // Whoever drives the engine keeps this until the last task has finished.
        shard::retire(Arc::clone(&self.shards));
    }
}
