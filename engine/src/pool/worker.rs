//! A worker: a permanent thread, which sleeps until its own shard needs it.

use super::GRACE;
use super::run_loop::RunLoop;
use super::state::Pool;
use crate::driver::Pacer;

pub(super) fn work(pool: &Pool, index: usize) {
    let (thread, shard) = (&*pool.workers[index], &pool.shards[index]);
    let mut run_loop = RunLoop::new(pool, thread, Some(index));
    let mut pacer = Pacer::new(pool.settings.spin);
    while !pool.stopping.is_set() {
        let was_busy = run_loop.round();
        // The watchdog sets this when it finds us in a run that nobody expected to be slow.
        shard.set_grace(GRACE);
        if was_busy {
            pacer.found_work();
            continue;
        }
        let due = shard.needed_at();
        let is_wanted = || shard.needed_at() < due || pool.wants_any_thread();
        thread.idle.enter();
        pacer.sleep_exactly(
            due,
            |until, timeout| thread.idle.park(shard.parker(), until, timeout, is_wanted),
            || thread.idle.is_notified() || is_wanted(),
        );
        run_loop.steals = thread.idle.leave();
    }
}
