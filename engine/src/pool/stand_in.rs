//! A stand-in: an unpinned thread with no shard, which steals while the workers are stuck.

use super::core::Core;
use super::roster::{Crew, Duty, Post, Seat};
use super::shift::{GRACE, Served, Shift};
use super::worker::park_until;
use std::sync::Arc;

/// Puts up to `wanted` stand-ins to work: idle ones first, and new ones within `max_threads`.
pub(super) fn call_up(core: &Arc<Core>, crew: &mut Crew, wanted: usize) {
    if wanted > 0 && crew.members.len() < core.settings.max_threads {
        // The tasks that fell due with the stuck ones are likely to be as slow.
        core.shards.iter().for_each(|shard| shard.let_later_tasks_pass(GRACE));
    }

    // Always the same few first, so that the rest reach their `keep_alive`.
    let stand_ins = crew.members.iter().filter(|member| member.post == Post::StandIn);
    let summoned = stand_ins.filter(|member| member.seat.summon()).take(wanted);
    let missing = wanted - summoned.map(|member| member.thread.thread().unpark()).count();

    for _ in 0..missing.min(core.settings.max_threads - crew.members.len()) {
        // If the system has no thread to give, the work waits, and the watchdog asks again.
        if core.hire(crew, (Post::StandIn, Arc::default()), "extra", work).is_err() {
            break;
        }
    }
}

fn work(core: &Core, seat: &Seat) {
    let mut shift = Shift::new(core, seat, None);
    loop {
        while shift.steal() == Served::Something {}

        let leave_at = core.clock().after(core.settings.keep_alive);
        seat.go_idle();
        while seat.is(Duty::Idle) && !core.dismissed.is_set() && core.clock().moment() < leave_at {
            park_until(leave_at);
        }
        if !seat.resume() {
            return;
        }
    }
}
