//! The ways of stopping an engine.
//!
//! Each closes the shards and says what they keep. When no task is pending any more, the watchdog seals
//! the shards, stops the other threads, joins them, and ends.

use super::interrupt::interrupt_all;
use super::placement::Placement;
use super::policy::slow_thread_limit;
use super::settings::Settings;
use super::shared::{Shared, TASK, TASK_ENGINE};
use super::start::{StartError, start};
use super::threads::join;
use crate::clock::Moment;
use crate::entry::Salvaged;
use crate::shard::{self, Evicted, Keep};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{mem, ptr};

/// The threads of a running engine.
pub(crate) struct Pool {
    shared: Arc<Shared>,
    watchdog: Option<JoinHandle<()>>,
}

impl Pool {
    pub(crate) fn start(shared: &Arc<Shared>, placement: Placement) -> Result<Self, StartError> {
        Ok(Self { shared: Arc::clone(shared), watchdog: Some(start(shared, placement)?) })
    }

    pub(crate) fn await_termination(&self, timeout: Duration) -> bool {
        self.shared.is_inherited()
            || self.shared.threads.wait_until(timeout, |threads| threads.terminated)
    }

    /// Stops the engine as a drop does, and waits at most `timeout`. True if every thread but the
    /// calling one has ended. Only the first call does anything.
    pub(crate) fn stop(&mut self, timeout: Duration) -> bool {
        let Some(watchdog) = self.watchdog.take() else { return false };
        let shared = &*self.shared;
        if shared.is_inherited() {
            mem::forget(watchdog); // It is the parent's thread, so it cannot even be detached.
            return true;
        }
        stop(shared);

        if !shared.owns_this_thread() {
            let terminated = self.await_termination(timeout);
            terminated.then_some(watchdog).into_iter().for_each(join);
            return terminated;
        }
        // We can only wait where the rest goes on without us: in a task, with a thread to spare.
        let in_task = TASK_ENGINE.is_set() && TASK_ENGINE.with(|engine| ptr::eq(engine, shared));
        let Settings { workers, max_threads, .. } = shared.settings;
        if !in_task || slow_thread_limit(workers, max_threads) == 1 {
            return false;
        }
        TASK.with(shard::cancel); // If it repeats, it would count as pending until we return.
        shared
            .threads
            .wait_until(timeout, |threads| shared.stopping.is_set() && threads.running.len() == 1)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.stop(Duration::MAX);
    }
}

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
}

/// Closes every shard before any user code runs. `keep` is told the time only then, so that each
/// accepted `submit` counts as due.
fn close(shared: &Shared, keep: impl FnOnce(Moment) -> Keep) -> Evicted<'_> {
    shared.shards.iter().for_each(|shard| shard.close());
    let keep = keep(Moment::ceil(shared.clock().now()));
    let mut due: Vec<_> = shared.shards.iter().map(|_| Vec::new()).collect();
    shared.backlog.restrict(keep).into_iter().for_each(|task| due[task.shard].push(task.entry));
    let evicted =
        shared.shards.iter().zip(due).map(|(shard, due)| shard.restrict(keep, due)).collect();
    shared.shut_down.set();
    shared.shards.common().watchdog.unpark();
    evicted
}
