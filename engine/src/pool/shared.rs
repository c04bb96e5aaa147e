//! Everything that an engine's threads and schedulers share.

use super::backlog::Backlog;
use super::settings::{AroundTask, Settings};
use super::stand_in::StandIn;
use super::thread_state::ThreadState;
use super::threads::Threads;
use super::waker_thread::WakerThread;
use crate::clock::Clock;
use crate::entry::{Entry, Host, Kind};
use crate::os;
use crate::panics::PanicHandler;
use crate::shard::{self, Common, Order, Shards};
use crate::sync::Registry;
use crossbeam_utils::CachePadded;
use scoped_tls::scoped_thread_local;
use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, fence};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::{io, ptr};

thread_local! {
    /// The engine that started this thread. It stays set while thread-locals are destroyed.
    static OWNER: Cell<*const Shared> = const { Cell::new(ptr::null()) };
}

scoped_thread_local!(
    /// The engine of the task that is running on this thread.
    pub(super) static TASK_ENGINE: Shared
);
scoped_thread_local!(
    /// The task that is running on this thread.
    pub(super) static TASK: Entry
);

/// Lends the engine of the task that is running on this thread, if one is.
#[inline]
pub(crate) fn with_task_engine<R>(borrower: impl FnOnce(&Shared) -> R) -> Option<R> {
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
pub(crate) struct Shared {
    this: Weak<Self>,
    pub(crate) shards: Arc<Shards>,
    pub(crate) settings: Settings,
    pub(crate) panics: PanicHandler,
    around_task: Option<AroundTask>,
    /// By shard.
    pub(super) workers: Box<[CachePadded<ThreadState>]>,
    pub(super) stand_ins: Registry<StandIn>,
    pub(super) waker_thread: WakerThread,
    pub(super) threads: Threads,
    pub(super) backlog: CachePadded<Backlog>,
    /// Asks busy workers to look beyond their own shards. Relaxed: the watchdog keeps asking.
    pub(super) has_overdue_shards: AtomicBool,
    /// Every shard is closed.
    pub(super) shut_down: Latch,
    /// Every run, present and future, is asked to stop.
    pub(super) interrupted: Latch,
    /// Nothing is left to run, and the threads are to end.
    pub(super) stopping: Latch,
    pub(crate) refused: CachePadded<AtomicU64>,
    pub(crate) stolen: CachePadded<AtomicU64>,
}

impl Shared {
    pub(crate) fn new(
        settings: Settings,
        common: Common,
        panics: PanicHandler,
        around_task: Option<AroundTask>,
    ) -> Arc<Self> {
        crate::sync::epoch::prepare();
        os::count_forks();
        Arc::new_cyclic(|this| Self {
            this: Weak::clone(this),
            shards: Shards::new(settings.workers, common),
            workers: (0..settings.workers).map(|_| CachePadded::new(ThreadState::new())).collect(),
            stand_ins: Registry::new(),
            waker_thread: WakerThread::new(),
            threads: Threads::default(),
            backlog: CachePadded::new(Backlog::new(settings.workers, settings.max_threads)),
            has_overdue_shards: AtomicBool::new(false),
            settings,
            panics,
            around_task,
            shut_down: Latch::default(),
            interrupted: Latch::default(),
            stopping: Latch::default(),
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

    pub(crate) fn is_inherited(&self) -> bool {
        self.shards.common().is_inherited()
    }

    pub(crate) fn is_shut_down(&self) -> bool {
        self.shut_down.is_set() || self.is_inherited()
    }

    /// Whether the engine is shut down and has no task left to start.
    pub(crate) fn is_spent(&self) -> bool {
        self.is_shut_down() && self.shards.common().totals().pending == 0
    }

    /// How many threads run tasks, and how many of them are at it now.
    pub(crate) fn thread_counts(&self) -> (usize, usize) {
        (self.threads.count(), self.thread_states().filter_map(ThreadState::run).count())
    }

    pub(super) fn thread_states(&self) -> impl Iterator<Item = &ThreadState> {
        let stand_ins = self.stand_ins.iter().map(|stand_in| &stand_in.thread);
        self.workers.iter().map(|worker| &**worker).chain(stand_ins)
    }

    /// What every thread looks at once more before it parks.
    pub(super) fn wants_any_thread(&self) -> bool {
        self.backlog.has_startable() || self.stopping.is_set()
    }

    /// Under strict order no task may pass another, so there no kind is ever slow.
    pub(super) fn mark_slow(&self, kind: Kind) {
        if self.shards.common().order == Order::Loose {
            self.backlog.mark_slow(kind);
        }
    }

    /// False if that worker is not idle.
    pub(super) fn notify_worker(&self, index: usize) -> bool {
        self.workers[index].idle.notify(self.shards[index].parker())
    }

    /// Wakes one idle thread for the backlog, if there is one.
    pub(super) fn notify_one(&self) {
        // Either we see a thread idle, or its second look sees the backlog.
        fence(SeqCst);
        if !(0..self.workers.len()).any(|index| self.notify_worker(index)) {
            self.stand_ins.iter().any(StandIn::notify);
        }
    }

    pub(crate) fn owns_this_thread(&self) -> bool {
        ptr::eq(OWNER.get(), self)
    }

    /// Starts one of the engine's threads.
    pub(super) fn spawn(
        &self,
        name: &str,
        work: impl FnOnce(&Arc<Self>) + Send + 'static,
    ) -> io::Result<JoinHandle<()>> {
        let name = format!("{}-{name}", self.settings.thread_name_prefix);
        let mut builder = thread::Builder::new().name(name);
        if let Some(bytes) = self.settings.stack_size {
            builder = builder.stack_size(bytes);
        }
        // The new thread inherits the filter of this one, which has the memory for reading it at hand.
        let tuning = os::Tuning::choose(self.settings.tune_wakeups);
        let shared = self.share();
        builder.spawn(move || {
            OWNER.set(Arc::as_ptr(&shared));
            tuning.apply();
            work(&shared);
        })
    }

    /// Starts a thread that runs tasks, and so counts against `max_threads`.
    pub(super) fn spawn_runner(
        &self,
        name: &str,
        work: impl FnOnce(&Self) + Send + 'static,
    ) -> io::Result<()> {
        self.threads.add(|| {
            self.spawn(name, |shared| {
                work(shared);
                shared.threads.leave();
            })
        })
    }

    fn call_around(&self, around: &AroundTask, run: impl FnOnce()) {
        let mut run = Some(run);
        let mut run_once = || run.take().into_iter().for_each(|run| run());
        self.panics.contain(|| around(&mut run_once));
        // A hook that forgets the task, or panics before it, must not lose it.
        run_once();
    }
}

impl Host for Shared {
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

impl Drop for Shared {
    fn drop(&mut self) {
        // Whoever drives the engine keeps this until the last task has finished.
        shard::retire(Arc::clone(&self.shards));
    }
}
