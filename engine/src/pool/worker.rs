//! A worker: a permanent thread, which sleeps until its own shard needs it.

use super::run_loop::RunLoop;
use super::shared::Shared;
use super::sleeper::Sleeper;

pub(super) fn work(shared: &Shared, index: usize) {
    let (thread, shard) = (&*shared.workers[index], &shared.shards[index]);
    let mut run_loop = RunLoop::new(shared, thread, Some(index));
    let mut sleeper = Sleeper::punctual(shared.settings.spin);
    while !shared.stopping.is_set() {
        let was_busy = run_loop.round();
        // The watchdog sets this when it finds us in a run that nobody expected to be slow.
        shard.set_unattended(false);
        if was_busy {
            sleeper.found_work();
            continue;
        }
        let due = shard.needed_at();
        let is_wanted = || shard.needed_at() < due || shared.wants_any_thread();
        thread.idle.enter();
        sleeper.sleep(
            due,
            |until, timeout| thread.idle.park(shard.parker(), until, timeout, is_wanted),
            || thread.idle.is_notified() || is_wanted(),
        );
        run_loop.steals = thread.idle.leave();
    }
}
