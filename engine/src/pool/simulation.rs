//! Drives an engine's one shard from the calling thread, on a simulated clock.

use super::core::Core;
use crate::clock::{Clock, Moment, Simulated, saturating_add};
use crate::shard::{Role, Shard};
use std::cell::Cell;
use std::ops::ControlFlow::{self, Break, Continue};
use std::panic::resume_unwind;
use std::task::Waker;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

/// A task that waits runs the next on top of its own stack. This deep, the next gets a new stack.
const MAX_DEPTH: u32 = 100;
/// As much as a main thread usually has.
const STACK_SIZE: usize = 8 << 20;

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
    advance_to(core, saturating_add(core.clock().now(), duration), stop);
}

/// Like [`advance`], to an instant.
pub(crate) fn advance_to(core: &Core, target: Instant, stop: impl Fn() -> bool) {
    while !stop() {
        if step(core, target).is_break() {
            parts(core).0.move_to(target);
            break;
        }
    }
}

/// When the clock next has to stop: no later than the next deadline. `None` if there is none.
/// `driver` is woken if a timer is then set that comes earlier, from whichever thread.
pub(crate) fn next_wake(core: &Core, driver: &Waker) -> Option<Instant> {
    let (clock, shard) = parts(core);
    // First, so that a timer is either seen below or wakes the driver.
    clock.watch(driver);
    shard.wake_time_unless_idle().map(|moment| core.clock().instant(moment))
}

/// Moves to the next deadline and runs what is due then. `None` if there is none.
pub(crate) fn advance_to_next(core: &Core) -> Option<Instant> {
    // The wake time is only a lower bound, so step until something really happens.
    while parts(core).1.has_future() {
        let now = core.clock().now().max(core.clock().instant(parts(core).1.wake_time()));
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
    shard.reestimate();
}

/// Runs what a stop has left, and sends the futures away.
pub(crate) fn finish(core: &Core) {
    while !core.is_spent() {
        advance(core, Moment::UNIT, || false);
    }
    parts(core).1.seal(&core.panics);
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
        clock.move_to(core.clock().instant(due));
        let turn = shard.advance(core.clock().moment().min(limit), Role::Runner, &core.panics);
        fired = turn.is_some_and(|turn| turn.woken > 0);
    }
    fired |=
        shard.ready() > 0 && nested(|| shard.run_next(core.clock().moment(), core)) == Some(true);
    Continue(if fired { Step::Fired } else { Step::Quiet })
}

/// Runs a task, which does not unwind, on top of those that are waiting on this thread.
fn nested<R: Send>(run: impl FnOnce() -> R + Send) -> R {
    let depth = DEPTH.get();
    if depth == MAX_DEPTH {
        return thread::scope(|scope| {
            let builder = thread::Builder::new().stack_size(STACK_SIZE);
            let helper = builder.spawn_scoped(scope, || nested(run)).unwrap_or_else(|error| {
                panic!("over {MAX_DEPTH} virtual waits overlap, and no thread would start: {error}")
            });
            helper.join().unwrap_or_else(|panic| resume_unwind(panic))
        });
    }
    DEPTH.set(depth + 1);
    let result = run();
    DEPTH.set(depth);
    result
}
