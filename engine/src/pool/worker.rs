//! A worker: serves its own shard, sleeps on that shard's bell, and steals when there is cause.
//!
//! Looking at every other shard before each sleep would cost a cache miss per core. So a worker
//! steals only after a summons or a slow task, and for as long as that keeps being of use.

use super::core::Core;
use super::pace::Pace;
use super::roster::{Duty, Seat};
use super::shift::{Served, Shift};
use crate::clock::Moment;
use std::time::{Duration, Instant};
use std::{hint, thread};

/// A producer that helps holds the claim for a microsecond or two. This many tries outlast that.
const CLAIM_TRIES: u32 = 8;
/// After them the holder has lost its core, perhaps to us. These are the first and longest naps.
const CLAIM_NAPS: (Duration, Duration) = (Duration::from_micros(20), Duration::from_millis(1));

struct Worker<'a> {
    core: &'a Core,
    seat: &'a Seat,
    index: usize,
    is_helping: bool,
    /// Rounds in a row in which work was due but out of reach.
    rebuffs: u32,
    pace: Pace<'a>,
}

pub(super) fn work(core: &Core, seat: &Seat, index: usize) {
    let mut shift = Shift::new(core, seat, Some(index));
    let partner = index ^ 1;
    let pace = Pace::new(&seat.nap, core.workers.get(partner).map(|seat| &seat.nap));
    let mut worker = Worker { core, seat, index, is_helping: false, rebuffs: 0, pace };
    while !core.dismissed.is_set() {
        let now = core.clock().moment();
        let mut was_busy = shift.serve(index, now) != Served::Nothing;
        if worker.pace.is_leaned_on() {
            shift.serve(partner, now);
        }
        worker.is_helping |= was_busy && shift.has_slow_tasks();
        if worker.is_helping {
            let stolen = shift.steal();
            was_busy |= stolen != Served::Nothing;
            worker.is_helping = stolen != Served::InTheWay;
        }
        if was_busy {
            worker.rebuffs = 0;
        } else {
            worker.rest();
        }
    }
}

impl Worker<'_> {
    fn rest(&mut self) {
        let (core, shard) = (self.core, &self.core.shards[self.index]);
        let due = shard.needed_at().min(self.cover());
        if due <= core.clock().moment() {
            return self.wait_for_claim();
        }
        self.seat.go_idle();
        let (seat, spin) = (self.seat, core.settings.spin);
        let is_wanted =
            || shard.needed_at() < due || seat.is(Duty::Summoned) || core.dismissed.is_set();
        let sleep = |until| {
            shard.bell().sleep(due, is_wanted, || park_until(until));
            core.clock().moment()
        };
        if spin.is_zero() || due == Moment::NEVER {
            self.pace.nap(due, sleep);
        } else if core.clock().moment() < due.before(spin) {
            sleep(due.before(spin));
        } else {
            while core.clock().moment() < due && !is_wanted() {
                hint::spin_loop();
            }
        }
        self.is_helping |= self.seat.resume();
    }

    /// While helping, when the shard of a worker that is in a task will next need us.
    fn cover(&mut self) -> Moment {
        if !self.is_helping {
            return Moment::NEVER;
        }
        let peers = self.core.workers.iter().zip(&self.core.shards);
        let busy = peers.filter(|(seat, _)| seat.current_run().is_some());
        let needed_at = busy.map(|(_, shard)| shard.needed_at()).min();
        self.is_helping = needed_at.is_some();
        needed_at.unwrap_or(Moment::NEVER)
    }

    /// Polls, so that giving up a claim can be a plain store.
    fn wait_for_claim(&mut self) {
        self.rebuffs = self.rebuffs.saturating_add(1);
        match self.rebuffs.checked_sub(CLAIM_TRIES) {
            None => (0..32).for_each(|_| hint::spin_loop()),
            Some(naps) => thread::park_timeout(CLAIM_NAPS.1.min(CLAIM_NAPS.0 * (1 << naps.min(8)))),
        }
    }
}

/// May return early, like any park.
pub(super) fn park_until(deadline: Moment) {
    if deadline == Moment::NEVER {
        thread::park();
    } else if let Some(left) = deadline.instant().checked_duration_since(Instant::now()) {
        thread::park_timeout(left);
    }
}
