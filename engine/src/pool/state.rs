//! What the threads of a pool share.

use super::GRACE;
use super::backlog::Backlog;
use super::policy::{self, Role};
use super::stand_in::StandIn;
use super::thread_state::ThreadState;
use super::threads::Threads;
use crate::entry::Kind;
use crate::shard::Keep;
use crate::state::{DueTask, Executor, Latch, Settings, Shared, ThreadCounts};
use crate::sync::Registry;
use crossbeam_utils::CachePadded;
use std::io;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, fence};

pub(super) struct Pool {
    pub(super) engine: Arc<Shared>,
    /// By shard.
    pub(super) workers: Box<[CachePadded<ThreadState>]>,
    pub(super) stand_ins: Registry<StandIn>,
    pub(super) threads: Threads,
    pub(super) backlog: CachePadded<Backlog>,
    /// Asks busy workers to look beyond their own shards. Relaxed: the watchdog keeps asking.
    pub(super) has_overdue_shards: AtomicBool,
    /// Nothing is left to run, and the threads are to end.
    pub(super) stopping: Latch,
}

impl Pool {
    pub(super) fn new(engine: &Shared) -> Arc<Self> {
        let Settings { workers, max_threads, .. } = engine.settings;
        engine.shards.iter().for_each(|shard| shard.set_grace(GRACE));
        Arc::new(Self {
            engine: engine.share(),
            workers: (0..workers).map(|_| CachePadded::new(ThreadState::new())).collect(),
            stand_ins: Registry::new(),
            threads: Threads::default(),
            backlog: CachePadded::new(Backlog::new(workers, max_threads)),
            has_overdue_shards: AtomicBool::new(false),
            stopping: Latch::default(),
        })
    }

    pub(super) fn thread_states(&self) -> impl Iterator<Item = &ThreadState> {
        let stand_ins = self.stand_ins.iter().map(|stand_in| &stand_in.thread);
        self.workers.iter().map(|worker| &**worker).chain(stand_ins)
    }

    /// Whether `thread` may start a task of `kind` without taking a thread that is held back from it.
    #[inline]
    pub(super) fn claim(&self, thread: &ThreadState, kind: Kind) -> bool {
        let limit = policy::slow_thread_limit(self.settings.workers, self.settings.max_threads);
        let all = || self.thread_states().map(|thread| &thread.claim);
        thread.claim.take(kind, limit, || (self.threads.count() > limit).then(all))
    }

    /// What every thread looks at once more before it parks.
    pub(super) fn wants(&self, role: Role) -> bool {
        self.backlog.has_startable(role) || self.stopping.is_set()
    }

    /// False if that worker is not idle.
    pub(super) fn notify_worker(&self, index: usize) -> bool {
        self.workers[index].idle.notify(self.shards[index].parker())
    }

    /// False if no worker is idle.
    pub(super) fn notify_a_worker(&self) -> bool {
        (0..self.workers.len()).any(|index| self.notify_worker(index))
    }

    /// Wakes one idle thread for the backlog, if there is one.
    pub(super) fn notify_one(&self) {
        // Either we see a thread idle, or its second look sees the backlog.
        fence(SeqCst);
        if !self.notify_a_worker() && self.backlog.has_startable(Role::StandIn) {
            self.stand_ins.iter().any(StandIn::notify);
        }
    }

    /// Starts a thread that runs tasks, and so counts against `max_threads`.
    pub(super) fn spawn_runner(
        self: &Arc<Self>,
        name: &str,
        work: impl FnOnce(&Self) + Send + 'static,
    ) -> io::Result<()> {
        let pool = Arc::clone(self);
        self.threads.add(|| {
            self.spawn(name, move || {
                work(&pool);
                pool.threads.leave();
            })
        })
    }
}

impl Deref for Pool {
    type Target = Shared;

    #[inline]
    fn deref(&self) -> &Shared {
        &self.engine
    }
}

impl Executor for Pool {
    fn threads(&self) -> ThreadCounts {
        let busy = self.thread_states().filter_map(ThreadState::run).count();
        ThreadCounts { alive: self.threads.count(), busy }
    }

    fn restrict(&self, keep: Keep) -> Vec<DueTask> {
        self.backlog.restrict(keep)
    }
}
