//! Starting an engine's threads, and the ways of stopping them.
//!
//! Every stop closes the shards and says what they keep. When no task is pending any more, the
//! watchdog seals the shards, dismisses the other threads, joins them, and ends.

use super::core::{Core, TASK, TASK_ENGINE};
use super::interrupt::interrupt_all;
use super::placement::Placement;
use super::roster::{Post, join, thread_builder};
use super::{watchdog, worker};
use crate::clock::Moment;
use crate::entry::Salvaged;
use crate::shard::{self, Evicted, Keep};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;
use std::{io, ptr};

#[derive(Debug)]
pub(crate) enum StartError {
    Spawn(io::Error),
    PinRefused(usize),
}

/// The threads of a running engine.
pub(crate) struct Pool {
    core: Arc<Core>,
    watchdog: Option<JoinHandle<()>>,
}

impl Pool {
    /// Returns when every thread is ready to be rung. After an error, none is left.
    pub(crate) fn start(core: &Arc<Core>, placement: Placement) -> Result<Self, StartError> {
        match start_workers(core, placement).and_then(|()| start_watchdog(core)) {
            Ok(watchdog) => Ok(Self { core: Arc::clone(core), watchdog: Some(watchdog) }),
            Err(error) => {
                dismiss(core);
                Err(error)
            }
        }
    }

    pub(crate) fn await_termination(&self, timeout: Duration) -> bool {
        self.core.roster.wait_until(timeout, |crew| crew.terminated)
    }

    /// Stops the engine as a drop does, and waits at most `timeout`. True if every thread but the
    /// calling one has ended. Only the first call does anything.
    pub(crate) fn stop(&mut self, timeout: Duration) -> bool {
        let Some(watchdog) = self.watchdog.take() else { return false };
        let core = &*self.core;
        stop(core);

        if !core.employs_this_thread() {
            let terminated = self.await_termination(timeout);
            terminated.then_some(watchdog).into_iter().for_each(join);
            return terminated;
        }
        // We can only wait where the rest goes on without us: in a task, with a thread to spare.
        let in_task = TASK_ENGINE.is_set() && TASK_ENGINE.with(|engine| ptr::eq(engine, core));
        if !in_task || core.settings.max_threads == 1 {
            return false;
        }
        TASK.with(shard::cancel); // If it repeats, it would count as pending until we return.
        core.roster.wait_until(timeout, |crew| core.dismissed.is_set() && crew.members.len() == 1)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.stop(Duration::MAX);
    }
}

/// Refuses new tasks, and keeps what the settings say.
pub(crate) fn shutdown(core: &Core) {
    let settings = &core.settings;
    let keep = |now| {
        let until = if settings.run_delayed_after_shutdown { Moment::NEVER } else { now };
        Keep::one_shots_until(until).with_repeating(settings.continue_periodic_after_shutdown)
    };
    close(core, keep).cancel(&core.panics);
}

/// Keeps nothing, interrupts what runs, and returns the one-shots, earliest first.
pub(crate) fn shutdown_now(core: &Core) -> Vec<Salvaged> {
    let evicted = close(core, |_| Keep::NO_TASKS);
    interrupt_all(core);
    let mut salvaged = evicted.salvage(&core.panics);
    salvaged.sort_by_key(|task| task.deadline);
    salvaged
}

/// Keeps only the one-shots that are due, and interrupts what runs.
pub(crate) fn stop(core: &Core) {
    let evicted = close(core, Keep::one_shots_until);
    interrupt_all(core);
    evicted.cancel(&core.panics);
}

/// Closes every shard before any user code runs. `keep` is told the time only then, so that each
/// accepted `submit` counts as due.
fn close(core: &Core, keep: impl FnOnce(Moment) -> Keep) -> Evicted<'_> {
    core.shards.iter().for_each(|shard| shard.close());
    let keep = keep(Moment::ceil(core.clock().now()));
    let evicted = core.shards.iter().map(|shard| shard.restrict(keep)).collect();
    core.shut_down.set();
    core.common.watchdog.ring(Moment::ZERO);
    evicted
}

fn start_workers(core: &Arc<Core>, placement: Placement) -> Result<(), StartError> {
    let placement = Arc::new(placement);
    let (report, reports) = mpsc::channel();
    for (index, seat) in core.workers.iter().enumerate() {
        let (placement, report) = (Arc::clone(&placement), report.clone());
        let post = (Post::Worker, Arc::clone(seat));
        let hired =
            core.hire(&mut core.roster.lock(), post, &index.to_string(), move |core, seat| {
                core.shards[index].bell().adopt();
                let _ = report.send(placement.apply(index));
                worker::work(core, seat, index);
            });
        hired.map_err(StartError::Spawn)?;
        reports.recv().expect("we hold a sender").map_err(StartError::PinRefused)?;
    }
    Ok(())
}

fn start_watchdog(core: &Arc<Core>) -> Result<JoinHandle<()>, StartError> {
    let (report, ready) = mpsc::channel::<()>();
    let (builder, core) = (thread_builder(&core.settings, "watch"), Arc::clone(core));
    let thread = builder.spawn(move || {
        core.employ_this_thread();
        core.common.watchdog.adopt();
        drop(report);
        watchdog::watch(&core);
        dismiss(&core);
    });
    let _disconnected = ready.recv();
    thread.map_err(StartError::Spawn)
}

fn dismiss(core: &Core) {
    core.dismissed.set();
    core.roster.lock().members.iter().for_each(|member| member.thread.thread().unpark());
    core.roster.disband();
}
