//! A worker: a permanent thread, which sleeps until its own shard needs it.

use super::placement;
use super::policy::Role;
use super::run_loop::RunLoop;
use super::state::Pool;
use crate::clock::Moment;
use crate::driver::Pacer;
use crate::state::Precision;
use std::time::Duration;

pub(super) fn work(pool: &Pool, index: usize) {
    let (thread, shard) = (&*pool.workers[index], &pool.shards[index]);
    // What its tasks schedule then needs no other thread to wake.
    pool.shards.adopt(index);
    let mut run_loop = RunLoop::new(pool, thread, Some(index));
    run_loop.avoids_shared_cores = placement::avoids_shared_cores(&pool.settings);
    let mut pacer = Pacer::new(pool.settings.spin);
    while !pool.stopping.is_set() {
        if run_loop.round() {
            pacer.found_work();
            continue;
        }
        // First, so that a worker which starts a run from now on calls us.
        thread.idle.enter();
        let elsewhere = run_loop.needed_elsewhere_at();
        let due = shard.needed_at().min(elsewhere);
        let grace = match pool.settings.precision {
            Precision::Adaptive | Precision::Polled => {
                run_loop.density.grace(due.since(pool.clock().moment()))
            }
            Precision::Exact => Duration::ZERO,
        };
        let is_wanted = || shard.needed_at() < due || pool.wants(Role::Worker);
        let park = |until: Moment, timeout| {
            thread.idle.park(shard.parker(), until.min(due), timeout, is_wanted)
        };
        if grace.is_zero() {
            pacer.sleep_exactly(due, park, || thread.idle.is_notified() || is_wanted());
        } else {
            pacer.sleep(due.after(grace), park);
        }
        run_loop.helps = thread.idle.leave() || elsewhere < Moment::NEVER;
    }
}
