//! The ways of stopping an engine.
//!
//! Each closes the shards for tasks, and says what they keep. When no task is pending any more,
//! whoever keeps the engine's time seals all its shards.

use super::Shared;
use super::interrupt::interrupt_all;
use super::task::TASK;
use crate::clock::Moment;
use crate::entry::Salvaged;
use crate::shard::{self, Evicted, Keep};
use std::thread;

/// Refuses new tasks, and keeps what the settings say.
pub(crate) fn shutdown(shared: &Shared) {
    let settings = &shared.settings;
    let keep = |now| {
        let until = if settings.run_delayed_after_shutdown { Moment::NEVER } else { now };
        Keep::one_shots_until(until).with_repeating(settings.continue_periodic_after_shutdown)
    };
    // In a child of `fork`, the parent's threads may have left any lock taken.
    if !shared.is_inherited() {
        close(shared, keep).cancel(&shared.panics);
    }
}

/// Keeps nothing, interrupts what runs, and returns the one-shots, earliest first.
pub(crate) fn shutdown_now(shared: &Shared) -> Vec<Salvaged> {
    if shared.is_inherited() {
        return Vec::new();
    }
    let mut evicted = Some(close(shared, |_| Keep::NO_TASKS));
    interrupt_all(shared);
    let mut salvaged = Vec::new();
    loop {
        let unstarted = shared.shards.iter().map(|shard| shard.take_unstarted());
        salvaged.extend(
            unstarted.chain(evicted.take()).collect::<Evicted<'_>>().salvage(&shared.panics),
        );
        // Any other is in the hands of a thread that is about to start it, cancel it or put it back.
        if shared.shards.common().totals().pending_one_shots == 0 {
            break;
        }
        thread::yield_now();
    }
    salvaged.sort_by_key(|task| task.deadline);
    salvaged
}

/// Keeps only the one-shots that are due, and interrupts what runs.
pub(crate) fn stop(shared: &Shared) {
    let evicted = close(shared, Keep::one_shots_until);
    interrupt_all(shared);
    evicted.cancel(&shared.panics);
    if shared.is_in_own_task() {
        TASK.with(shard::cancel); // If it repeats, it would count as pending until the caller returns.
    }
}

/// Closes every shard before any user code runs. `keep` is told the time only then, so that each
/// accepted `submit` counts as due.
fn close(shared: &Shared, keep: impl FnOnce(Moment) -> Keep) -> Evicted<'_> {
    shared.shards.iter().for_each(|shard| shard.close());
    let keep = keep(Moment::ceil(shared.clock().now()));
    let mut due: Vec<_> = shared.shards.iter().map(|_| Vec::new()).collect();
    let set_aside = shared.executor().map(|pool| pool.restrict(keep)).unwrap_or_default();
    set_aside.into_iter().for_each(|task| due[task.shard].push(task.entry));
    let evicted =
        shared.shards.iter().zip(due).map(|(shard, due)| shard.restrict(keep, due)).collect();
    shared.shut_down.set();
    shared.shards.common().supervisor.unpark();
    evicted
}
