//! Starting a task, running it, and publishing what came of it.

use super::body::{Basis, Deadline, EntryType, NextAction, RunContext, RunResult};
use super::layout::{Entry, RunFn};
use super::owners::{Held, Queued, Reference};
use super::state::{ESTIMATE, HANDLE, INBOX, Phase, SHARD, State, WAITER};
use crate::clock::{Clock, Moment};
use crate::panics::PanicHandler;
use std::{mem, ptr};

/// The surroundings that tasks run in.
pub(crate) trait Host {
    fn panics(&self) -> &PanicHandler;

    /// Calls `run` exactly once, as the task `entry`, and does not unwind.
    fn enter(&self, entry: &Entry, run: impl FnOnce());

    /// Whether a one-shot may start, now that the deadline which was estimated from `basis` has passed.
    fn confirms(&self, basis: Basis) -> bool;

    /// A task with an estimated deadline is back in its shard. The estimate may be stale by now.
    fn review(&self, task: &Entry);
}

pub(crate) enum StartOutcome {
    Once(OnceRun),
    Repeating(RepeatingRun),
    /// The task was reset to later after it left the wheel, or the host has not confirmed its deadline.
    Early(Requeue),
    Cancelled,
}

/// A waiting entry on its way back to its shard.
#[must_use]
pub(crate) struct Requeue {
    /// Keeps the entry readable after the push.
    pub(crate) entry: Reference,
    pub(crate) notice: Option<Queued>,
}

/// A one-shot that can no longer be cancelled.
#[must_use]
pub(crate) struct OnceRun(Held);

#[must_use]
pub(crate) struct RepeatingRun(Held, Deadline);

/// What follows a run of a repeating task.
pub(crate) enum Conclusion {
    Again(Requeue),
    /// The task has ended by itself.
    Ended(Ending),
    Cancelled(Ending),
}

/// An outcome that the handle cannot see yet.
#[must_use]
pub(crate) struct Ending(Held, Phase);

impl Held {
    /// The CAS that decides between firing and a `cancel` or `reset`. `now` has passed.
    ///
    /// The CAS reads the deadline and ends the phase `Waiting` at once, which guards against an early run
    /// after a `reset`, and against a run after a `cancel` that has returned true.
    #[inline]
    pub(crate) fn start(self, now: Moment, clock: &Clock, host: &impl Host) -> StartOutcome {
        let repeats = self.entry_type() == EntryType::Repeating;
        let running = if repeats { Phase::Cycling } else { Phase::Running };
        let (mut may_start, mut reference) = (false, None);
        let update = self.state().update(|state| {
            if !state.is(Phase::Waiting) {
                return None;
            }
            // A repeating task can still be cancelled in its run, so it checks an estimate in the run.
            may_start = (state.deadline() <= now || state.deadline() <= clock.moment())
                && (repeats || !state.has(ESTIMATE) || host.confirms(self.basis()));
            if may_start {
                return Some(state.to(running));
            }
            reference.get_or_insert_with(|| self.share());
            Some(state - SHARD + INBOX)
        });
        let Ok(before) = update else { return StartOutcome::Cancelled };
        let basis = before.has(ESTIMATE).then(|| self.basis());
        match reference {
            Some(entry) if !may_start => StartOutcome::Early(self.requeued(entry, before)),
            _ if !repeats => StartOutcome::Once(OnceRun(self)),
            _ => StartOutcome::Repeating(RepeatingRun(
                self,
                Deadline { at: before.deadline(), basis },
            )),
        }
    }

    /// After a CAS from `before` that cleared `SHARD` and set `INBOX`.
    fn requeued(self, entry: Reference, before: State) -> Requeue {
        mem::forget(self);
        Requeue { notice: entry.notice(before), entry }
    }
}

impl OnceRun {
    #[inline]
    pub(crate) fn call(self, clock: &Clock, host: &impl Host) -> Ending {
        let RunFn::Once { run, .. } = self.0.task().call else {
            unreachable!("the type is `Once`")
        };
        let context = RunContext { clock, panics: host.panics() };
        let mut phase = None;
        // SAFETY: `start` made the closure ours, and this call consumes the right to it.
        host.enter(&self.0, || phase = Some(unsafe { run(&self.0, context) }));
        Ending(self.0, phase.expect("the host runs the task"))
    }
}

impl RepeatingRun {
    pub(crate) fn call(&mut self, clock: &Clock, host: &impl Host) -> RunResult {
        let RunFn::Repeating(run) = self.0.task().call else { unreachable!("the task repeats") };
        let context = RunContext { clock, panics: host.panics() };
        let mut result = None;
        // SAFETY: `start` made the closure ours until `conclude`.
        host.enter(&self.0, || result = Some(unsafe { run(&self.0, self.1, context) }));
        result.expect("the host runs the task")
    }

    pub(crate) fn entry(&self) -> &Entry {
        &self.0
    }

    /// The CAS that decides between the next run and a `cancel` or `reset` during this one.
    pub(crate) fn conclude(self, action: NextAction, panics: &PanicHandler) -> Conclusion {
        let Self(held, _) = self;
        if let NextAction::Again(Deadline { basis: Some(basis), .. }) = action {
            held.set_basis(basis);
        }
        let entry = held.share();
        let mut goes_on = false;
        let update =
            held.state().update(|state| {
                let next = match (state.phase(), &action) {
                    (Phase::Stopping, _) => return None,
                    (Phase::Moved, NextAction::Again(_) | NextAction::Exhausted) => Some(state),
                    (_, NextAction::Again(deadline)) => {
                        Some(state.due(deadline.at).with(ESTIMATE, deadline.basis.is_some()))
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

        // SAFETY: the closure is still there, and belongs to the runner in `Running` or `Stopping`.
        panics.contain(|| unsafe { (held.task().drop_body)(&held) });
        match (update, action) {
            (Ok(_), NextAction::Fail(panic)) => {
                // SAFETY: the closure is gone, and the payload is still the runner's.
                unsafe { (held.task().store_panic)(&held, panic) };
                Conclusion::Ended(Ending(held, Phase::Panicked))
            }
            (Ok(_), _) => Conclusion::Ended(Ending(held, Phase::Returned)),
            (Err(_), action) => {
                panics.contain(|| drop(action));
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
