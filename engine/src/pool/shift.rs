//! What workers and stand-ins have in common: serving a shard, and stealing from the others.

use super::core::Core;
use super::roster::Seat;
use crate::clock::Moment;
use crate::shard::{Role, Shard};
use std::time::Duration;

/// The most tasks between two looks at the clock.
const MAX_BATCH: u32 = 64;
/// A task this long is worth the 10 µs that waking a second thread costs.
const SLOW: Duration = Duration::from_micros(50);
/// Two threads that take shorter tasks from one ring are slower than one thread alone.
pub(super) const TINY: Duration = Duration::from_nanos(250);
/// How long due work may wait before the watchdog steps in.
pub(super) const GRACE: Duration = Duration::from_micros(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Served {
    /// Nothing was due, or another thread had the claim.
    Nothing,
    Something,
    /// Tiny tasks, while another thread took from the same ring.
    InTheWay,
}

pub(super) struct Shift<'a> {
    core: &'a Core,
    seat: &'a Seat,
    own: Option<usize>,
    /// Grows while batches are quick, so that slow tasks never keep us from the clock for long.
    batch: u32,
    /// The mean time of a task in the last batch.
    task_time: Duration,
    last_victim: usize,
}

impl<'a> Shift<'a> {
    pub(super) fn new(core: &'a Core, seat: &'a Seat, own: Option<usize>) -> Self {
        let last_victim = own.unwrap_or(0);
        Self { core, seat, own, batch: 1, task_time: Duration::ZERO, last_victim }
    }

    pub(super) fn has_slow_tasks(&self) -> bool {
        self.task_time >= SLOW
    }

    /// Advances a shard if that is due, and runs one batch of its tasks.
    pub(super) fn serve(&mut self, index: usize, now: Moment) -> Served {
        let shard = &*self.core.shards[index];
        let mut served = Served::Nothing;
        if shard.wake_time() <= now {
            self.seat.begin_run(); // Wakers are user code too.
            if shard.advance(now, Role::Runner, &self.core.panics).is_some() {
                served = Served::Something;
            }
            self.seat.end_run();
        }
        if shard.ready() > 0 {
            self.call_for_help(shard, now);
            served = self.run_batch(shard, self.own != Some(index));
        }
        served
    }

    /// Serves the next other shard that needs it, in turn.
    pub(super) fn steal(&mut self) -> Served {
        let (now, shards) = (self.core.clock().moment(), self.core.shards.len());
        for _ in 0..shards {
            self.last_victim = (self.last_victim + 1) % shards;
            if self.own != Some(self.last_victim) {
                match self.serve(self.last_victim, now) {
                    Served::Nothing => {}
                    served => return served,
                }
            }
        }
        Served::Nothing
    }

    /// If the next task is as slow as the last, others would wait for it. So wake a peer first.
    fn call_for_help(&self, shard: &Shard, now: Moment) {
        if self.has_slow_tasks()
            && (shard.ready() > 1 || shard.wake_time() < now.after(self.task_time.min(GRACE)))
        {
            (0..self.core.workers.len()).any(|peer| self.core.summon_worker(peer));
        }
    }

    fn run_batch(&mut self, shard: &Shard, is_theft: bool) -> Served {
        let (started, taken_before) = (self.core.clock().moment(), shard.taken());
        let (mut taken, mut ran) = (0, 0);
        while taken < self.batch {
            self.seat.begin_run();
            let Some(did_run) = shard.run_next(started, self.core) else { break };
            taken += 1;
            ran += u64::from(did_run);
        }
        self.seat.end_run();
        if is_theft {
            self.core.count_stolen(ran);
        }

        let elapsed = self.core.clock().moment().since(started);
        self.task_time = elapsed / taken.max(1);
        self.batch = if elapsed < SLOW { MAX_BATCH.min(self.batch * 2) } else { 1 };
        let had_company = shard.taken() - taken_before > u64::from(taken);
        if had_company && taken == MAX_BATCH && self.task_time < TINY {
            Served::InTheWay
        } else {
            Served::Something
        }
    }
}
