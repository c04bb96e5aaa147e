//! Drives an engine's one shard from the calling thread, on a simulated clock.

use crate::clock::{Clock, Moment, Simulated, saturating_add};
use crate::shard::Shard;
use crate::state::{self, Shared};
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
enum StepResult {
    Fired,
    Quiet,
}

fn parts(shared: &Shared) -> (&Simulated, &Shard) {
    let Clock::Simulated(clock) = shared.clock() else { unreachable!("a virtual engine's clock") };
    (clock, &shared.shards[0])
}

/// Runs what falls due within `duration`, and moves the clock there, unless `stop` says so first.
pub(crate) fn advance(shared: &Shared, duration: Duration, stop: impl Fn() -> bool) {
    advance_to(shared, saturating_add(shared.clock().now(), duration), stop);
}

/// Like [`advance`], to an instant.
pub(crate) fn advance_to(shared: &Shared, target: Instant, stop: impl Fn() -> bool) {
    while !stop() {
        if step(shared, target).is_break() {
            parts(shared).0.move_to(target);
            break;
        }
    }
}

/// When the clock next has to stop: no later than the next deadline. `None` if there is none.
/// `driver` is woken if a timer is then set that comes earlier, from whichever thread.
pub(crate) fn next_wake(shared: &Shared, driver: &Waker) -> Option<Instant> {
    let (clock, shard) = parts(shared);
    // First, so that a timer is either seen below or wakes the driver.
    clock.watch(driver);
    shard.next_wake_time().map(|moment| shared.clock().instant(moment))
}

/// Moves to the next deadline and runs what is due then. `None` if there is none.
pub(crate) fn advance_to_next(shared: &Shared) -> Option<Instant> {
    // The wake time is only a lower bound, so step until something really happens.
    while let Some(next) = parts(shared).1.next_wake_time() {
        let now = shared.clock().now().max(shared.clock().instant(next));
        let mut fired = false;
        while let Continue(step) = step(shared, now) {
            fired |= step == StepResult::Fired;
        }
        if fired {
            return Some(now);
        }
    }
    None
}

pub(crate) fn set_wall_clock(shared: &Shared, time: SystemTime) {
    parts(shared).0.set_wall(time);
    shared.wall_tasks.revise_all();
}

/// Stops the engine, runs what is due, and sends the futures away.
pub(crate) fn finish(shared: &Shared) {
    state::stop(shared);
    while !shared.is_spent() {
        advance(shared, Moment::UNIT, || false);
    }
    parts(shared).1.seal(&shared.panics);
}

/// Does the next piece of work that is due by `target`. A task may have moved the clock past that.
fn step(shared: &Shared, target: Instant) -> ControlFlow<(), StepResult> {
    let (clock, shard) = parts(shared);
    let limit = clock.reach(target);
    let mut fired = false;
    if shard.ready_tasks() == 0 {
        let due = shard.wake_time();
        if due > limit {
            return Break(());
        }
        clock.move_to(shared.clock().instant(due));
        let turn = shard.advance(shared.clock().moment().min(limit), &shared.panics);
        fired = turn.woken > 0;
    }
    fired |=
        shard.pop().is_some_and(|task| nested(|| shard.run(task, shared.clock().moment(), shared)));
    Continue(if fired { StepResult::Fired } else { StepResult::Quiet })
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
