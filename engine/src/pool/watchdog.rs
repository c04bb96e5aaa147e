//! The watchdog: one unpinned thread that looks in shortly after each deadline.
//!
//! Stealing cannot help when every worker is stuck or asleep. If work is still waiting a [`GRACE`]
//! after its time, the watchdog wakes the due futures itself, and finds a thread for the tasks. It
//! also follows steps of the wall clock, and ends the engine after a shutdown. It never runs a task,
//! and with no deadline in sight it does not wake at all.

use super::core::Core;
use super::shift::{GRACE, TINY};
use super::wall_check::WallCheck;
use super::worker::park_until;
use super::{stand_in, triage};
use crate::clock::Moment;
use crate::shard::{Order, Role};
use std::sync::Arc;

struct Watchdog<'a> {
    core: &'a Arc<Core>,
    last_look: Moment,
    /// For each shard, how many tasks had been taken at the last look that found it overdue.
    taken: Vec<u64>,
    /// How many workers to wake. Doubles for as long as that is not enough.
    call: usize,
    wall_check: WallCheck,
}

pub(super) fn watch(core: &Arc<Core>) {
    let taken = vec![0; core.shards.len()];
    let mut watchdog = Watchdog {
        core,
        last_look: Moment::ZERO,
        taken,
        call: 1,
        wall_check: WallCheck::default(),
    };
    let mut cut_short = None;
    while !core.is_spent() {
        let now = core.clock().moment();
        let plan = watchdog.wall_check.run(core, now).min(watchdog.look(now));
        // Rung for work that was done before we got here? Then stay near for a moment. That way a
        // stream of short tasks rings once per grace, not once per task.
        let stay_near = cut_short.take().is_some_and(|old_plan| plan >= old_plan);
        if stay_near || plan <= now.after(GRACE) {
            park_until(plan.min(now.after(GRACE)));
        } else {
            watchdog.sleep(plan);
            cut_short = Some(plan).filter(|&plan| core.clock().moment() < plan);
        }
    }
    core.shards.iter().for_each(|shard| shard.seal(&core.panics));
}

impl Watchdog<'_> {
    /// Attends to overdue shards, and returns when to look next.
    fn look(&mut self, now: Moment) -> Moment {
        let core = self.core;
        let (mut plan, mut waiting) = (Moment::NEVER, 0);
        let mut is_overdue = vec![false; core.shards.len()];
        for (index, shard) in core.shards.iter().enumerate() {
            if shard.needed_at().after(GRACE) <= now {
                is_overdue[index] = true;
                let turn = shard.advance(now, Role::Bystander, &core.panics);
                plan = plan.min(turn.map_or(Moment::NEVER, |turn| turn.next_alarm));
                if !self.is_brisk(index, now) {
                    waiting += shard.ready();
                }
            }
            let next = shard.needed_at().after(GRACE);
            plan = plan.min(if next <= now { now.after(GRACE) } else { next });
        }
        self.last_look = now;
        if waiting > 0 && core.common.order == Order::Loose {
            self.find_threads(waiting, &is_overdue, now);
        } else {
            self.call = 1;
        }
        plan
    }

    /// Whether a shard's tasks are being taken so fast that a second thread would be in the way.
    fn is_brisk(&mut self, index: usize, now: Moment) -> bool {
        let taken = self.core.shards[index].taken();
        let lately = taken - std::mem::replace(&mut self.taken[index], taken);
        TINY.saturating_mul(lately.try_into().unwrap_or(u32::MAX)) > now.since(self.last_look)
    }

    fn find_threads(&mut self, waiting: usize, is_overdue: &[bool], now: Moment) {
        let core = self.core;
        let mut summoned = 0;
        for (index, &is_overdue) in is_overdue.iter().enumerate() {
            if is_overdue {
                // Asleep past its own deadline, it may be waiting for a core. Do not count on it.
                core.summon_worker(index);
            } else if summoned < waiting.min(self.call) {
                summoned += usize::from(core.summon_worker(index));
            }
        }
        self.call = (2 * summoned).max(1);

        let mut crew = core.roster.lock();
        let shortfall = triage::shortfall(&mut crew.members, core.settings.workers, now);
        if summoned == 0 {
            stand_in::call_up(core, &mut crew, shortfall.min(waiting));
        }
    }

    fn sleep(&self, plan: Moment) {
        let core = self.core;
        let covered_from = plan.before(GRACE);
        let is_wanted = || {
            core.shards.iter().any(|shard| shard.needed_at() < covered_from)
                || self.wall_check.needs_starting(core)
                || core.is_spent()
        };
        core.common.watchdog.sleep(covered_from, is_wanted, || park_until(plan));
    }
}
