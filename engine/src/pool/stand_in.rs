//! A stand-in: a thread with no shard, which works while the workers are in slow tasks.

use super::policy::Role;
use super::run_loop::RunLoop;
use super::state::Pool;
use super::thread_state::ThreadState;
use crate::clock::Moment;
use crate::shard::Parker;
use std::sync::Arc;

pub(super) struct StandIn {
    pub(super) thread: ThreadState,
    parker: Parker,
}

impl StandIn {
    pub(super) fn new() -> Self {
        Self { thread: ThreadState::new(), parker: Parker::new() }
    }

    /// False if it is not idle.
    pub(super) fn notify(&self) -> bool {
        self.thread.idle.notify(&self.parker)
    }

    pub(super) fn unpark(&self) {
        self.parker.unpark();
    }
}

/// Puts up to `wanted` stand-ins to work, idle ones first, and returns how many.
pub(super) fn call(pool: &Arc<Pool>, wanted: usize) -> usize {
    // Always the same few first, so that the rest reach their `keep_alive`.
    let notified = pool.stand_ins.iter().filter(|stand_in| stand_in.notify()).take(wanted).count();
    let room = pool.settings.max_threads - pool.threads.count();
    // If the system has no thread to give, the work waits, and the watchdog asks again.
    notified + (0..room.min(wanted - notified)).take_while(|_| start(pool)).count()
}

fn start(pool: &Arc<Pool>) -> bool {
    let stand_in = Arc::new(pool.stand_ins.register(StandIn::new));
    stand_in.thread.idle.set_started(true);
    let own = Arc::clone(&stand_in);
    let is_started = pool.spawn_runner("extra", move |pool| work(pool, &own)).is_ok();
    if !is_started {
        stand_in.thread.idle.set_started(false);
    }
    is_started
}

fn work(pool: &Pool, StandIn { thread, parker }: &StandIn) {
    thread.adopt();
    let (clock, mut run_loop) = (pool.clock(), RunLoop::new(pool, thread, None));
    loop {
        while run_loop.round() {}

        let stop_at = clock.after(pool.settings.keep_alive);
        thread.idle.enter();
        while !thread.idle.is_notified() && !pool.wants(Role::StandIn) && clock.moment() < stop_at {
            let timeout = stop_at.since(clock.moment());
            thread.idle.park(parker, Moment::NEVER, Some(timeout), || pool.wants(Role::StandIn));
        }
        let may_stop = pool.stopping.is_set() || clock.moment() >= stop_at;
        if may_stop && thread.idle.stop() {
            return;
        }
        thread.idle.leave();
    }
}
