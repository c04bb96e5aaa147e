//! The watchdog: it looks in when work is overdue, and does what the [`policy`] decides.
//!
//! It also ends the engine after a shutdown. With no deadline in sight it does not wake at all.

use super::GRACE;
use super::activity::Usage;
use super::backlog::{Origin, Sighting, Waiting};
use super::idle::Status;
use super::policy::{self, Backlogged, Observation};
use super::stand_in;
use super::state::Pool;
use super::thread_state::CurrentRun;
use crate::clock::Moment;
use crate::driver::Pacer;
use crate::shard::Order;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub(super) struct Watchdog<'a> {
    pool: &'a Arc<Pool>,
    /// For each shard, whether it was overdue at the last look.
    overdue: Vec<bool>,
    limits_moved: Moment,
    process: Usage,
}

/// Returns when the engine has been shut down, and has no task left to start.
pub(super) fn watch(pool: &Arc<Pool>) {
    let mut watchdog = Watchdog::new(pool);
    let (mut sleeper, mut shut_down_at) = (Pacer::new(Duration::ZERO), None);
    while !pool.is_spent() {
        let now = pool.clock().moment();
        let mut plan = watchdog.look(now);
        if pool.is_shut_down() {
            // A call that was under way at the shutdown may end the last task without telling us. So
            // look again, ever less often. That spares every `cancel` a fence.
            let waited = now.since(*shut_down_at.get_or_insert(now));
            plan = plan.min(now.after(GRACE.max(waited)));
        }
        let is_wanted = |until| {
            watchdog.has_news_before(until, now)
                || pool.is_shut_down() != shut_down_at.is_some()
                || pool.is_spent()
        };
        let parker = &pool.shards.common().supervisor;
        sleeper.sleep(plan, |until, timeout| parker.park(until, timeout, || is_wanted(until)));
    }
}

impl<'a> Watchdog<'a> {
    pub(super) fn new(pool: &'a Arc<Pool>) -> Self {
        let overdue = vec![false; pool.shards.len()];
        Self { pool, overdue, limits_moved: Moment::ZERO, process: Usage::default() }
    }

    /// Finds threads for the work that has waited, and returns when to look next.
    pub(super) fn look(&mut self, now: Moment) -> Moment {
        let (pool, mut plan) = (self.pool, Moment::NEVER);
        for (shard, is_overdue) in pool.shards.iter().zip(&mut self.overdue) {
            let overdue_at = shard.overdue_at();
            *is_overdue = overdue_at <= now;
            plan = plan.min(if *is_overdue { now.after(GRACE) } else { overdue_at });
        }
        let (any_overdue, any_waiting) = (self.overdue.contains(&true), pool.backlog.has_waiting());
        if pool.has_overdue_shards.load(Relaxed) != any_overdue {
            pool.has_overdue_shards.store(any_overdue, Relaxed);
        }
        if any_overdue || any_waiting {
            self.find_threads(now);
            plan = plan.min(now.after(GRACE));
        }
        plan
    }

    /// Whether something has happened since the look at `looked` that cannot wait for `until`.
    fn has_news_before(&self, until: Moment, looked: Moment) -> bool {
        let mut shards = self.pool.shards.iter().zip(&self.overdue);
        shards.any(|(shard, was_overdue)| !was_overdue && shard.overdue_at() < until)
            || (self.pool.backlog.has_waiting() && looked.after(GRACE) < until)
    }

    fn find_threads(&mut self, now: Moment) {
        let (pool, mut kept_from_core) = (self.pool, 0);
        for index in (0..pool.shards.len()).filter(|&index| self.overdue[index]) {
            // A worker that sleeps past its time is called like any other. If it has still not come
            // at the next look, it cannot be counted on.
            kept_from_core += usize::from(pool.workers[index].idle.is_notified());
            pool.notify_worker(index);
            // The shard's next timers need not wait to see whether the worker's long run ends.
            if pool.workers[index].run().is_some_and(|run| run.has_outlasted_a_look(now)) {
                pool.shards[index].set_grace(Duration::ZERO);
            }
        }

        let (mut seen, waiting) = self.observe(now);
        seen.free_threads = seen.free_threads.saturating_sub(kept_from_core);
        let decision = policy::decide(&seen);
        pool.backlog.set_limits(waiting.iter().map(|waiting| waiting.group).zip(decision.limits));
        let workers = (0..seen.workers).filter(|&index| pool.notify_worker(index));
        workers.take(decision.workers).count();
        stand_in::call(pool, decision.stand_ins);
    }

    fn observe(&mut self, now: Moment) -> (Observation, Vec<Waiting>) {
        let pool = self.pool;
        let (workers, mut runs) = (pool.workers.len(), Vec::new());
        let (mut free_threads, mut in_short_runs) = (0, 0);
        for thread in pool.thread_states() {
            let run = thread.run();
            let is_awake = matches!(thread.idle.status(), Status::Active | Status::Notified);
            if is_awake && !run.is_some_and(|run| run.is_slow(now)) {
                free_threads += 1;
                in_short_runs +=
                    usize::from(run.is_some_and(|run| run.origin() == Origin::Backlog));
            }
            runs.extend(run.map(|run| (thread, run)));
        }

        let overdue_shards = self.overdue.iter().filter(|&&is_overdue| is_overdue).count();
        let sightings = runs.iter().filter_map(|&(thread, run)| {
            let (kind, so_far) = (run.kind?, now.since(run.started));
            // Each answer is a system call, and only matters for a kind whose tasks wait or soon may.
            let is_stuck = (pool.backlog.has_waiting() || run.origin() == Origin::Shard)
                && !thread
                    .is_making_progress(run, now, || self.process.process_fills(workers, now));
            Some(Sighting { kind, so_far, origin: run.origin(), is_stuck })
        });
        // Under strict order no task may pass another, so there none is ever set aside.
        let admit = overdue_shards > 0 && pool.shards.common().order == Order::Loose;
        let (waiting, room) = pool.backlog.survey(&sightings.collect::<Vec<_>>(), admit);

        let may_move = self.limits_moved.after(GRACE) <= now;
        let describe = |&Waiting { load, stuck, since, .. }| Backlogged {
            load,
            is_overdue: may_move && since.after(GRACE) <= now,
            stuck,
        };
        let groups: Vec<_> = waiting.iter().map(describe).collect();
        if groups.iter().any(|group| group.is_overdue) {
            self.limits_moved = now;
        }

        let is_newly_stuck = |run: &CurrentRun| {
            run.origin() == Origin::Shard && run.is_slow(now) && !run.has_outlasted_a_look(now)
        };
        let runs = runs.iter().map(|(_, run)| run);
        let newly_stuck: BTreeSet<_> =
            runs.filter(|run| is_newly_stuck(run)).map(|run| run.kind).collect();
        let seen = Observation {
            workers,
            idle_workers: pool
                .workers
                .iter()
                .filter(|worker| worker.idle.status() == Status::Idle)
                .count(),
            free_threads,
            in_short_runs,
            overdue_shards,
            newly_stuck: newly_stuck.len(),
            room,
            groups,
        };
        (seen, waiting)
    }
}
