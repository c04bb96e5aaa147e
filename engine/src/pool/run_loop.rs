//! What workers and stand-ins do while they are awake.

use super::GRACE;
use super::backlog::{QUICK_RUNS, SLOW};
use super::state::Pool;
use super::thread_state::{Run, ThreadState};
use crate::clock::Moment;
use crate::entry::Kind;
use crate::state::DueTask;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// How long a thread runs tasks from one queue before it looks at the others.
const SLICE: Duration = Duration::from_micros(100);

pub(super) struct RunLoop<'a> {
    pool: &'a Pool,
    thread: &'a ThreadState,
    /// A stand-in has no shard.
    own: Option<usize>,
    /// Whether to look at the shards of others. That costs a cache miss for each, so a worker does it
    /// only when it has cause to, and for as long as it finds work there.
    pub(super) steals: bool,
    /// Quick runs since the last slow one that came straight from a shard.
    quick_runs: u32,
}

impl<'a> RunLoop<'a> {
    pub(super) fn new(pool: &'a Pool, thread: &'a ThreadState, own: Option<usize>) -> Self {
        Self { pool, thread, own, steals: false, quick_runs: QUICK_RUNS }
    }

    /// Does the quick work that is due, and then some slow work. Returns whether there was any.
    ///
    /// Neither sort starves the other: quick work comes first, but only for a [`GRACE`].
    pub(super) fn round(&mut self) -> bool {
        let clock = self.pool.clock();
        let mut now = clock.moment();
        let (end, mut was_busy) = (now.after(GRACE), false);
        while now < end && self.serve_shards(&mut now) {
            was_busy = true;
        }
        let end = now.after(SLICE);
        while now < end {
            let Some(task) = self.pool.backlog.take(now) else { break };
            self.run_slow(task, &mut now);
            (was_busy, self.steals) = (true, true);
        }
        was_busy
    }

    fn serve_shards(&mut self, now: &mut Moment) -> bool {
        let (shards, own) = (self.pool.shards.len(), self.own);
        let served = own.is_some_and(|own| self.serve(own, now));
        if self.steals || own.is_none() || self.pool.has_overdue_shards.load(Relaxed) {
            let mut stolen = 0;
            for index in (1..=shards).map(|step| (own.unwrap_or(0) + step) % shards) {
                // Two threads that take tiny tasks from one shard are slower than one. Its worker
                // keeps up with those, so such a shard is not overdue.
                let is_overdue = Some(index) != own && self.pool.shards[index].overdue_at() <= *now;
                stolen += usize::from(is_overdue && self.serve(index, now));
            }
            self.steals = stolen > 0;
        }
        served || self.steals
    }

    /// Advances a shard if that is due, and runs its quick tasks for a slice.
    fn serve(&mut self, index: usize, now: &mut Moment) -> bool {
        let (pool, is_own) = (self.pool, self.own == Some(index));
        let (shard, mut served) = (&pool.shards[index], false);
        if shard.wake_time() <= *now {
            self.thread.begin(Run { started: *now, kind: None, from_backlog: false });
            if is_own {
                shard.advance(*now, &pool.panics);
                served = true;
            } else {
                served = shard.try_advance(*now, &pool.panics).is_some();
            }
            *now = pool.clock().moment();
        }

        let (end, mut runs) = (now.after(SLICE), 0);
        while *now < end {
            let Some(entry) = shard.pop() else { break };
            served = true;
            let kind = entry.kind();
            let Some(task) = pool.backlog.offer(kind, DueTask { entry, shard: index }, *now) else {
                *now = pool.clock().moment(); // Or the next task would be charged for this.
                continue;
            };
            let took =
                self.run(task, Run { started: *now, kind: Some(kind), from_backlog: false }, now);
            if let Some(took) = took {
                runs += 1;
                self.judge(kind, took);
            }
        }
        self.thread.end();
        if !is_own && runs > 0 {
            pool.stolen.fetch_add(runs, Relaxed);
        }
        if served && pool.backlog.has_waiting() {
            pool.shards.common().supervisor.unpark_by(now.after(GRACE));
        }
        served
    }

    /// An interrupt can make any run look slow, so a short one only counts if it is not the first.
    #[inline]
    fn judge(&mut self, kind: Kind, took: Duration) {
        if took < SLOW {
            self.quick_runs = self.quick_runs.saturating_add(1);
        } else if mem::take(&mut self.quick_runs) < QUICK_RUNS || took >= Run::STUCK {
            self.pool.mark_slow(kind);
        }
    }

    fn run_slow(&self, task: DueTask, now: &mut Moment) {
        let (pool, kind, is_own) = (self.pool, task.entry.kind(), self.own == Some(task.shard));
        let run = Run { started: *now, kind: Some(kind), from_backlog: true };
        // Before the watchdog can hear of it, so that it does not count on this thread.
        self.thread.begin(run);
        if pool.backlog.has_startable() {
            pool.notify_one();
        }
        let own_shard = self.own.map(|own| &pool.shards[own]);
        own_shard.inspect(|shard| shard.set_grace(Duration::ZERO));
        // Those may have been system calls, which are not the task's time.
        let took = self.run(task, Run { started: pool.clock().moment(), ..run }, now);
        own_shard.inspect(|shard| shard.set_grace(GRACE));
        self.thread.end();
        pool.backlog.finish(kind, took);
        if !is_own && took.is_some() {
            pool.stolen.fetch_add(1, Relaxed);
        }
    }

    /// Returns how long the task took, if it ran.
    #[inline]
    fn run(&self, task: DueTask, run: Run, now: &mut Moment) -> Option<Duration> {
        self.thread.begin(run);
        let ran = self.pool.shards[task.shard].run(task.entry, *now, &*self.pool.engine);
        *now = self.pool.clock().moment();
        ran.then(|| now.since(run.started))
    }
}
