//! What workers and stand-ins do while they are awake.

use super::GRACE;
use super::policy::{Mean, Role, WORTH_A_WAKE_UP};
use super::state::Pool;
use super::thread_state::{CurrentRun, Expected, ThreadState};
use crate::clock::Moment;
use crate::driver::Density;
use crate::os;
use crate::shard::{Shard, Side};
use crate::state::DueTask;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// How long a thread runs tasks from one queue before it looks at the others. A longer time would save
/// looks, and keep the other queues waiting.
const SLICE: Duration = Duration::from_micros(100);

/// How late a task may be while deadlines are dense. With the time to wake up, it is about what
/// Linux's timer slack costs any other thread.
const WINDOW: Duration = Duration::from_micros(40);

pub(super) struct RunLoop<'a> {
    pool: &'a Pool,
    thread: &'a ThreadState,
    /// A stand-in has no shard.
    own: Option<usize>,
    /// Whether it also keeps time for the workers that are in a run. That costs a cache miss for each
    /// shard, so a worker does it only once it has been called, and for as long as that pays.
    pub(super) helps: bool,
    /// Of this thread's own runs, whatever their kinds.
    length: Mean,
    /// See [`Self::leave_a_shared_core`].
    pub(super) avoids_shared_cores: bool,
    /// When it last began such a sleep.
    last_slept: Moment,
    pub(super) density: Density,
}

impl<'a> RunLoop<'a> {
    pub(super) fn new(pool: &'a Pool, thread: &'a ThreadState, own: Option<usize>) -> Self {
        let (length, density) = (Mean::default(), Density::new(WINDOW));
        Self {
            pool,
            thread,
            own,
            helps: false,
            length,
            avoids_shared_cores: false,
            last_slept: Moment::ZERO,
            density,
        }
    }

    /// Serves the shards, and then the backlog. Returns whether there was any work.
    ///
    /// Neither starves the other: the shards come first, but only for a [`GRACE`].
    pub(super) fn round(&mut self) -> bool {
        let mut now = self.pool.clock().moment();
        let (end, mut was_busy) = (now.after(GRACE), false);
        while now < end && self.serve_shards(&mut now) {
            was_busy = true;
        }
        let (start, pool, thread) = (now, self.pool, self.thread);
        while let Some((task, usual)) =
            pool.backlog.take(self.role(), now, |kind| pool.claim(thread, kind))
        {
            self.run_from_backlog(task, usual, &mut now);
            (was_busy, self.helps) = (true, true);
            // A kind that has turned out quick gets as long as the shards do, where its new tasks stay.
            // Otherwise its older ones would wait here until the whole pool had caught up.
            if now >= start.after(if usual.is_worth_a_wake_up() { SLICE } else { GRACE }) {
                break;
            }
        }
        // The grace is zero while a worker is in a slow run.
        self.own_shard().inspect(|shard| shard.set_grace(GRACE));
        was_busy
    }

    /// When the shards of the workers that are in a run next need a thread, if this one helps them.
    pub(super) fn needed_elsewhere_at(&self) -> Moment {
        let shards = (0..self.pool.shards.len()).take_while(|_| self.helps);
        let covered = shards.filter(|&index| self.covers(index));
        covered.map(|index| self.pool.shards[index].needed_at()).fold(Moment::NEVER, Moment::min)
    }

    fn covers(&self, index: usize) -> bool {
        self.helps
            && self.own.is_some_and(|own| own != index)
            && self.pool.workers[index].run().is_some()
    }

    fn serve_shards(&mut self, now: &mut Moment) -> bool {
        let (shards, own) = (&self.pool.shards, self.own);
        self.note_core();
        let mut served = own.is_some_and(|own| self.serve(own, now));
        if self.helps || own.is_none() || self.pool.has_overdue_shards.load(Relaxed) {
            self.leave_a_shared_core(now);
            let others = (1..=shards.len()).map(|step| (own.unwrap_or(0) + step) % shards.len());
            for index in others.filter(|&index| Some(index) != own) {
                let shard = &shards[index];
                let due = if self.covers(index) { shard.needed_at() } else { shard.overdue_at() };
                if due <= *now && self.serve(index, now) {
                    // One thread keeps up with tiny tasks, unless they come in a burst.
                    (served, self.helps) =
                        (true, !self.length.is_tiny() || shard.wake_time() <= *now);
                }
            }
        }
        served
    }

    fn note_core(&self) -> Option<usize> {
        self.avoids_shared_cores.then(os::current_core).inspect(|&core| self.thread.set_core(core))
    }

    /// Sleeps for a slice if another worker is in a run on this core, and so would use that time anyway. It does
    /// so once for each run, because the run may be blocked instead.
    ///
    /// Linux can leave two busy threads on one core for tens of milliseconds, while the next is idle. It looks
    /// for a free core when a thread wakes. A change of affinity would be surer, but a seccomp filter may kill for it.
    fn leave_a_shared_core(&mut self, now: &mut Moment) {
        let (Some(core), Some(shard)) = (self.note_core(), self.own_shard()) else { return };
        let mut runs = self.pool.workers.iter().filter_map(|other| other.run_on(core));
        if runs.any(|run| run.started > self.last_slept) {
            // The worker is not idle meanwhile, or the other would call it straight back to this core.
            shard.parker().park(now.after(SLICE), Some(SLICE), || false);
            self.note_core();
            self.last_slept = std::mem::replace(now, self.pool.clock().moment());
        }
    }

    /// Advances a shard if that is due, and runs its tasks for a slice.
    fn serve(&mut self, index: usize, now: &mut Moment) -> bool {
        let (pool, shard) = (self.pool, &self.pool.shards[index]);
        let mut side = self.side(index, *now);
        let mut served = shard.wake_time() <= *now && self.advance(index, side, now);
        if shard.waiting_since(side) == Moment::NEVER && shard.wake_time() > *now {
            side = if side == Side::Main { Side::Stolen } else { Side::Main };
        }
        let (end, mut runs) = (now.after(SLICE), 0);
        while *now < end {
            let Some(entry) = shard.pop_from(side) else { break };
            served = true;
            let kind = entry.kind();
            let task = match pool.backlog.offer(kind, DueTask { entry, shard: index }, *now) {
                Some(task) if !pool.claim(self.thread, kind) => {
                    pool.backlog.admit(kind, task, *now)
                }
                task => task,
            };
            match task {
                Some(task) => runs += u64::from(self.run(task, Expected::Nothing, now)),
                None => *now = pool.clock().moment(), // Or the next task would be charged for this.
            }
        }
        self.thread.end();
        if self.own != Some(index) && runs > 0 {
            pool.stolen.fetch_add(runs, Relaxed);
        }
        if served && pool.backlog.has_waiting() {
            pool.shards.common().supervisor.unpark_by(now.after(GRACE));
        }
        served
    }

    /// Which of a shard's ready queues to serve. One whose tasks have waited for a slice comes first,
    /// because the thread that has filled it may be stuck.
    pub(super) fn side(&self, index: usize, now: Moment) -> Side {
        let has_waited = |side| self.pool.shards[index].waiting_since(side).after(SLICE) <= now;
        let steals_tiny_tasks = self.own != Some(index) && self.length.is_tiny();
        match has_waited(Side::Stolen) || steals_tiny_tasks && !has_waited(Side::Main) {
            true => Side::Stolen,
            false => Side::Main,
        }
    }

    /// False if another thread is at it.
    fn advance(&mut self, index: usize, side: Side, now: &mut Moment) -> bool {
        let (pool, shard) = (self.pool, &self.pool.shards[index]);
        self.thread.begin(CurrentRun { started: *now, kind: None, expected: Expected::Nothing });
        let has_advanced = self.own == Some(index) && {
            let turn = shard.advance(*now, &pool.panics);
            if shard.ready_tasks() > 0 && turn.next_work > *now {
                self.density.observe(turn.next_work.since(*now));
            }
            true
        };
        let has_advanced = has_advanced || shard.try_advance(side, *now, &pool.panics).is_some();
        *now = pool.clock().moment();
        has_advanced
    }

    fn run_from_backlog(&mut self, task: DueTask, usual: Mean, now: &mut Moment) {
        let (pool, is_own) = (self.pool, self.own == Some(task.shard));
        let expected = if usual.is_long() { Expected::Long } else { Expected::Short };
        // Before the watchdog can hear of it, so that it does not count on this thread.
        self.thread.begin(CurrentRun { started: *now, kind: Some(task.entry.kind()), expected });
        if pool.backlog.has_startable(Role::Worker) {
            pool.notify_one();
        }
        // This worker is about to be busy for long, so the watchdog need not wait for it.
        let left_alone = self.own_shard().filter(|_| expected == Expected::Long);
        left_alone.inspect(|shard| shard.set_grace(Duration::ZERO));
        *now = pool.clock().moment(); // The calls above may have been slow, and are not the task's time.
        let has_run = self.run(task, expected, now);
        self.thread.end();
        if has_run && !is_own {
            pool.stolen.fetch_add(1, Relaxed);
        }
    }

    /// False if the task has been cancelled or postponed.
    #[inline(always)]
    fn run(&mut self, task: DueTask, expected: Expected, now: &mut Moment) -> bool {
        let (pool, kind, shard) = (self.pool, task.entry.kind(), &self.pool.shards[task.shard]);
        let run = CurrentRun { started: *now, kind: Some(kind), expected };
        self.thread.begin(run);
        if !self.length.is_tiny() {
            self.call_help(shard, *now);
        }
        let has_run = shard.run(task.entry, *now, &*pool.engine);
        *now = pool.clock().recent_moment().max(*now);
        let took = has_run.then(|| now.micros() - run.started.micros());
        took.inspect(|&micros| self.length.add(micros));
        pool.backlog.finish(kind, run.origin(), took);
        has_run
    }

    /// Calls an idle worker if more is likely to be due before the run that starts `now` has ended, and
    /// what is due is worth that.
    fn call_help(&self, source: &Shard, now: Moment) {
        let (length, ready) = (self.length.get(), source.ready_tasks());
        let next = || self.own_shard().map_or(Moment::NEVER, Shard::needed_at);
        if length * (ready as u32 + 1) >= WORTH_A_WAKE_UP
            && (ready > 0 || next() <= now.after(length))
        {
            self.pool.notify_a_worker();
        }
    }

    fn role(&self) -> Role {
        if self.own.is_some() { Role::Worker } else { Role::StandIn }
    }

    fn own_shard(&self) -> Option<&'a Shard> {
        self.own.map(|own| &self.pool.shards[own])
    }
}
