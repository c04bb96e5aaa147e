//! What workers and stand-ins do while they are awake.

use super::backlog::{DueTask, QUICK_RUNS, SLOW};
use super::shared::Shared;
use super::thread_state::{Run, ThreadState};
use crate::clock::Moment;
use crate::entry::Kind;
use crate::shard::{GRACE, Role};
use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// How long a thread runs tasks from one queue before it looks at the others.
const SLICE: Duration = Duration::from_micros(100);

pub(super) struct RunLoop<'a> {
    shared: &'a Shared,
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
    pub(super) fn new(shared: &'a Shared, thread: &'a ThreadState, own: Option<usize>) -> Self {
        Self { shared, thread, own, steals: false, quick_runs: QUICK_RUNS }
    }

    /// Does the quick work that is due, and then some slow work. Returns whether there was any.
    ///
    /// Neither sort starves the other: quick work comes first, but only for a [`GRACE`].
    pub(super) fn round(&mut self) -> bool {
        let clock = self.shared.clock();
        let mut now = clock.moment();
        let (end, mut was_busy) = (now.after(GRACE), false);
        while now < end && self.serve_shards(&mut now) {
            was_busy = true;
        }
        let end = now.after(SLICE);
        while now < end {
            let Some(task) = self.shared.backlog.take(now) else { break };
            self.run_slow(task, &mut now);
            (was_busy, self.steals) = (true, true);
        }
        was_busy
    }

    fn serve_shards(&mut self, now: &mut Moment) -> bool {
        let (shards, own) = (self.shared.shards.len(), self.own);
        let served = own.is_some_and(|own| self.serve(own, now));
        if self.steals || own.is_none() || self.shared.has_overdue_shards.load(Relaxed) {
            let mut stolen = 0;
            for index in (1..=shards).map(|step| (own.unwrap_or(0) + step) % shards) {
                // Two threads that take tiny tasks from one shard are slower than one. Its worker
                // keeps up with those, so such a shard is not overdue.
                let is_overdue =
                    Some(index) != own && self.shared.shards[index].overdue_at() <= *now;
                stolen += usize::from(is_overdue && self.serve(index, now));
            }
            self.steals = stolen > 0;
        }
        served || self.steals
    }

    /// Advances a shard if that is due, and runs its quick tasks for a slice.
    fn serve(&mut self, index: usize, now: &mut Moment) -> bool {
        let (shared, is_own) = (self.shared, self.own == Some(index));
        let (shard, mut served) = (&shared.shards[index], false);
        if shard.wake_time() <= *now {
            self.thread.begin(Run { started: *now, kind: None, from_backlog: false });
            if is_own {
                shard.advance(*now, Role::Runner, &shared.panics);
                served = true;
            } else {
                served = shard.try_advance(*now, Role::Runner, &shared.panics).is_some();
            }
            *now = shared.clock().moment();
        }

        let (end, mut runs) = (now.after(SLICE), 0);
        while *now < end {
            let Some(entry) = shard.pop() else { break };
            served = true;
            let kind = entry.kind();
            let Some(task) = shared.backlog.offer(kind, DueTask { entry, shard: index }, *now)
            else {
                *now = shared.clock().moment(); // Or the next task would be charged for this.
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
            shared.stolen.fetch_add(runs, Relaxed);
        }
        if served && shared.backlog.has_waiting() {
            shared.shards.common().watchdog.unpark_by(now.after(GRACE));
        }
        served
    }

    /// An interrupt can make any run look slow, so a short one only counts if it is not the first.
    #[inline]
    fn judge(&mut self, kind: Kind, took: Duration) {
        if took < SLOW {
            self.quick_runs = self.quick_runs.saturating_add(1);
        } else if mem::take(&mut self.quick_runs) < QUICK_RUNS || took >= Run::STUCK {
            self.shared.mark_slow(kind);
        }
    }

    fn run_slow(&self, task: DueTask, now: &mut Moment) {
        let (shared, kind, is_own) = (self.shared, task.entry.kind(), self.own == Some(task.shard));
        let run = Run { started: *now, kind: Some(kind), from_backlog: true };
        // Before the watchdog can hear of it, so that it does not count on this thread.
        self.thread.begin(run);
        if shared.backlog.has_startable() {
            shared.notify_one();
        }
        let own_shard = self.own.map(|own| &shared.shards[own]);
        own_shard.inspect(|shard| shard.set_unattended(true));
        // Those may have been system calls, which are not the task's time.
        let took = self.run(task, Run { started: shared.clock().moment(), ..run }, now);
        own_shard.inspect(|shard| shard.set_unattended(false));
        self.thread.end();
        shared.backlog.finish(kind, took);
        if !is_own && took.is_some() {
            shared.stolen.fetch_add(1, Relaxed);
        }
    }

    /// Returns how long the task took, if it ran.
    #[inline]
    fn run(&self, task: DueTask, run: Run, now: &mut Moment) -> Option<Duration> {
        self.thread.begin(run);
        let ran = self.shared.shards[task.shard].run(task.entry, *now, self.shared);
        *now = self.shared.clock().moment();
        ran.then(|| now.since(run.started))
    }
}
