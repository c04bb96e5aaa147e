//! Starting a task, running it, and publishing what came of it.

use super::job::{Context, Fired, Kind, NextAction, RunResult};
use super::layout::{Call, Entry};
use super::owners::{Held, Queued, Shared};
use super::state::{HANDLE, INBOX, Phase, SHARD, State, WAITER, WALL};
use crate::clock::{Clock, Moment};
use crate::panics::PanicHandler;
use std::{mem, ptr};

/// The surroundings that tasks run in.
pub(crate) trait Host {
    fn panics(&self) -> &PanicHandler;

    /// Calls `run` exactly once, as the task `entry`, and does not unwind.
    fn enter(&self, entry: &Entry, run: impl FnOnce());
}

pub(crate) enum Start {
    Once(OnceRun),
    Repeating(RepeatingRun),
    /// It was reset to later after it left the wheel, or the wall clock was stepped back.
    Early(Requeue),
    Cancelled,
}

/// A waiting entry on its way back to its shard.
#[must_use]
pub(crate) struct Requeue {
    /// Keeps the entry readable after the push.
    pub(crate) entry: Shared,
    pub(crate) notice: Option<Queued>,
}

/// A one-shot that can no longer be cancelled.
#[must_use]
pub(crate) struct OnceRun(Held);

#[must_use]
pub(crate) struct RepeatingRun(Held, Fired);

/// What follows a run of a repeating task.
pub(crate) enum Conclusion {
    Again(Requeue),
    /// It ended by itself.
    Ended(Ending),
    Cancelled(Ending),
}

/// An outcome that the handle cannot see yet.
#[must_use]
pub(crate) struct Ending(Held, Phase);

impl Held {
    /// The CAS that decides between firing and a `cancel` or `reset`. `now` has passed.
    #[inline]
    pub(crate) fn start(self, now: Moment, clock: &Clock) -> Start {
        let repeats = self.kind() == Kind::Repeating;
        let running = if repeats { Phase::Cycling } else { Phase::Running };
        let mut is_due = false;
        let mut pin = None;
        let update = self.state().update(|state| {
            if !state.is(Phase::Waiting) {
                return None;
            }
            is_due = self.is_due(state, now, clock);
            if is_due {
                return Some(state.to(running));
            }
            pin.get_or_insert_with(|| self.share());
            Some(state - SHARD + INBOX)
        });
        let Ok(before) = update else { return Start::Cancelled };
        match pin {
            Some(entry) if !is_due => Start::Early(self.requeued(entry, before)),
            _ if repeats => {
                let fired = Fired { deadline: before.deadline(), by_wall_clock: before.has(WALL) };
                Start::Repeating(RepeatingRun(self, fired))
            }
            _ => Start::Once(OnceRun(self)),
        }
    }

    #[inline]
    fn is_due(&self, state: State, now: Moment, clock: &Clock) -> bool {
        // SAFETY: only called after `WALL` was seen.
        let wall_agrees = || clock.read().has_reached(unsafe { self.wall_target() }.get());
        (state.deadline() <= now || state.deadline() <= clock.moment())
            && (!state.has(WALL) || wall_agrees())
    }

    /// After a CAS from `before` that cleared `SHARD` and set `INBOX`.
    fn requeued(self, entry: Shared, before: State) -> Requeue {
        mem::forget(self);
        Requeue { notice: entry.notice(before), entry }
    }
}

impl OnceRun {
    #[inline]
    pub(crate) fn call(self, clock: &Clock, host: &impl Host) -> Ending {
        let Call::Once { run, .. } = self.0.task().call else { unreachable!("kind is `Once`") };
        let context = Context { clock, panics: host.panics() };
        let mut phase = None;
        // SAFETY: `start` made the closure ours, and this consumes that right.
        host.enter(&self.0, || phase = Some(unsafe { run(&self.0, context) }));
        Ending(self.0, phase.expect("the host runs the task"))
    }
}

impl RepeatingRun {
    pub(crate) fn call(&mut self, clock: &Clock, host: &impl Host) -> RunResult {
        let Call::Repeating(run) = self.0.task().call else { unreachable!("kind is `Repeating`") };
        let context = Context { clock, panics: host.panics() };
        let mut lap = None;
        // SAFETY: `start` made the closure ours until `conclude`.
        host.enter(&self.0, || lap = Some(unsafe { run(&self.0, self.1, context) }));
        lap.expect("the host runs the task")
    }

    /// The CAS that decides between the next run and a `cancel` or `reset` during this one.
    pub(crate) fn conclude(self, then: NextAction, panics: &PanicHandler) -> Conclusion {
        let Self(held, _) = self;
        if let Some(time) = then.wall_target() {
            // SAFETY: the entry repeats.
            unsafe { held.wall_target() }.set(time);
        }
        let entry = held.share();
        let mut goes_on = false;
        let update =
            held.state().update(|state| {
                let next = match (state.phase(), &then) {
                    (Phase::Stopping, _) => return None,
                    (Phase::Moved, NextAction::Again(_) | NextAction::Exhausted) => Some(state),
                    (_, NextAction::Again(aim)) => {
                        Some(state.due(aim.at).with(WALL, aim.wall.is_some()))
                    }
                    _ => None,
                };
                goes_on = next.is_some();
                Some(next.map_or(state.to(Phase::Running), |next| {
                    next.to(Phase::Waiting) - SHARD + INBOX
                }))
            });
        if let (Ok(before), true) = (update, goes_on) {
            return Conclusion::Again(held.requeued(entry, before));
        }

        // SAFETY: the closure is still there, and in `Running` or `Stopping` it is the runner's.
        panics.contain(|| unsafe { (held.task().drop_body)(&held) });
        match (update, then) {
            (Ok(_), NextAction::Fail(panic)) => {
                // SAFETY: the closure is gone, and the payload is still the runner's.
                unsafe { (held.task().store_panic)(&held, panic) };
                Conclusion::Ended(Ending(held, Phase::Panicked))
            }
            (Ok(_), _) => Conclusion::Ended(Ending(held, Phase::Returned)),
            (Err(_), then) => {
                panics.contain(|| drop(then));
                Conclusion::Cancelled(Ending(held, Phase::Cancelled))
            }
        }
    }
}

impl Ending {
    #[inline]
    pub(crate) fn returned(&self) -> bool {
        self.1 == Phase::Returned
    }

    /// Finishes the entry. Of runner and handle, whichever ends second drops the result.
    #[inline]
    pub(crate) fn publish(self, panics: &PanicHandler) {
        let Self(held, phase) = self;
        let is_unwanted = |state: State| !state.has(HANDLE);
        let update = held.state().update(|state| {
            // With a waiter, we stay an owner until we have its waker.
            (!is_unwanted(state)).then(|| state.to(phase).with(SHARD, state.has(WAITER)))
        });
        match update {
            Ok(before) if before.has(WAITER) => {
                // SAFETY: the waker belongs to whoever finishes the entry.
                let waker = unsafe { held.take_waker() };
                drop(held);
                panics.contain(|| waker.wake());
            }
            Ok(_) => mem::forget(held),
            Err(_) => Self::discard(held, phase, panics),
        }
    }

    /// Finishes an entry whose handle is gone, and so has no waiter.
    #[inline]
    fn discard(held: Held, phase: Phase, panics: &PanicHandler) {
        let mut last = Phase::Cancelled;
        if phase != Phase::Cancelled {
            // SAFETY: the output is there, and nobody is left to want it.
            panics.contain(|| unsafe { (held.task().take_output)(&held, phase, ptr::null_mut()) });
            last = Phase::Taken;
        }
        // Only a `TimerHandle` or the inbox could still look.
        if held.is_shared() || held.state().load().has(INBOX) {
            let _ = held.state().update(|state| Some(state.to(last)));
        }
    }
}
