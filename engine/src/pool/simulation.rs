//! Drives an engine's one shard from the calling thread, on a simulated clock.

use super::core::Core;
use crate::clock::{Clock, Moment, Simulated, saturating_add};
use crate::shard::{Role, Shard};
use std::cell::Cell;
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::{Duration, Instant, SystemTime};

/// A task that waits runs the next on top of its own stack. This deep, it only moves the clock.
const MAX_DEPTH: u32 = 100;

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

/// Whether a step ran a task or woke a future.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Fired,
    Quiet,
}

fn parts(core: &Core) -> (&Simulated, &Shard) {
    let Clock::Simulated(clock) = core.clock() else { unreachable!("a virtual engine's clock") };
    (clock, &core.shards[0])
}

/// Runs what falls due within `duration`, and moves the clock there, unless `stop` says so first.
pub(crate) fn advance(core: &Core, duration: Duration, stop: impl Fn() -> bool) {
    let target = saturating_add(core.clock().now(), duration);
    let depth = DEPTH.replace(DEPTH.get() + 1);
    while !stop() {
        if depth >= MAX_DEPTH || step(core, target).is_break() {
            parts(core).0.move_to(target);
            break;
        }
    }
    DEPTH.set(depth);
}

/// Moves to the next deadline and runs what is due then. `None` if there is none.
pub(crate) fn advance_to_next(core: &Core) -> Option<Instant> {
    // The wake time is only a lower bound, so step until something really happens.
    while parts(core).1.has_future() {
        let now = core.clock().now().max(parts(core).1.wake_time().instant());
        let mut fired = false;
        while let Continue(step) = step(core, now) {
            fired |= step == Step::Fired;
        }
        if fired {
            return Some(now);
        }
    }
    None
}

pub(crate) fn set_wall_clock(core: &Core, time: SystemTime) {
    let (clock, shard) = parts(core);
    clock.set_wall(time);
    shard.reaim();
}

/// Runs what a stop has left, and sends the futures away.
pub(crate) fn finish(core: &Core) {
    while !core.is_spent() {
        advance(core, Moment::UNIT, || false);
    }
    parts(core).1.seal(&core.firewall);
}

/// Does the next piece of work that is due by `target`. A task may have moved the clock past that.
fn step(core: &Core, target: Instant) -> ControlFlow<(), Step> {
    let (clock, shard) = parts(core);
    let limit = clock.reach(target);
    let mut fired = false;
    if shard.ready() == 0 {
        let due = shard.wake_time();
        if due > limit {
            return Break(());
        }
        clock.move_to(due.instant());
        let turn = shard.advance(core.clock().moment().min(limit), Role::Runner, &core.firewall);
        fired = turn.is_some_and(|turn| turn.woken > 0);
    }
    fired |= shard.run_next(core.clock().moment(), core) == Some(true);
    Continue(if fired { Step::Fired } else { Step::Quiet })
}
