//! What any owner may do to an entry: look at it, cancel it, move it, interrupt it.
//!
//! A change that the shard must hear of sets `INBOX`. If it was clear, the caller gets a [`Queued`]
//! to push. If not, the shard is going to look anyway.

use super::layout::{Call, Entry};
use super::owners::{Held, Queued};
use super::state::{HANDLE, INBOX, INTERRUPT, Phase, SHARD, State, WAITER, WALL};
use crate::clock::{Moment, Reading};
use std::mem::{self, ManuallyDrop};

pub(crate) enum Reset {
    /// The entry has started or is finished.
    Refused,
    /// The shard need not hear of it: it looks at the deadline again before it fires.
    Later,
    Earlier(Option<Queued>),
}

/// A cancel that won. Dropping it runs user code: it wakes the waiter and drops the closure.
pub(crate) struct Cancellation<'a> {
    entry: &'a Entry,
    before: State,
}

/// A one-shot that will not run on its engine.
pub(crate) struct Salvaged {
    pub(crate) body: Box<dyn FnOnce() + Send>,
    pub(crate) deadline: Moment,
}

impl Entry {
    #[inline]
    pub(crate) fn is_finished(&self) -> bool {
        self.state().load().is_finished()
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.state().load().has(INTERRUPT)
    }

    pub(crate) fn follows_wall_clock(&self) -> bool {
        self.state().peek().has(WALL)
    }

    /// The deadline of the next run, if there is one and it is known.
    pub(crate) fn next_deadline(&self) -> Option<Moment> {
        let state = self.state().load();
        matches!(state.phase(), Phase::Waiting | Phase::Moved).then(|| state.deadline())
    }

    /// The deadline. A `reset` that this misses sees everything that this thread did before.
    pub(crate) fn settled_deadline(&self) -> Moment {
        self.state().rendezvous().deadline()
    }

    #[inline]
    pub(crate) fn cancel(&self) -> Option<(Cancellation<'_>, Option<Queued>)> {
        let cancel = |state: State| match state.phase() {
            Phase::Waiting => Some(state.to(Phase::Cancelled) + INBOX),
            Phase::Cycling | Phase::Moved => Some(state.to(Phase::Stopping) + INBOX),
            _ => None,
        };
        let before = self.state().update(cancel).ok()?;
        Some((Cancellation { entry: self, before }, self.notice(before)))
    }

    /// Cancels with no word to the shard, for a caller that has taken the entry out of the wheel
    /// itself. Fails if the shard has news of it on the way.
    #[inline]
    pub(crate) fn cancel_held(&self, held: Held) -> Result<Cancellation<'_>, Held> {
        assert!(held.0.0 == self.0);
        let update = self.state().update(|state| {
            let can_skip = state.is(Phase::Waiting) && state.has(HANDLE) && !state.has(INBOX);
            can_skip.then(|| state.to(Phase::Cancelled) - SHARD)
        });
        let Ok(before) = update else { return Err(held) };
        mem::forget(held); // With `HANDLE` set, it was not the last owner bit.
        Ok(Cancellation { entry: self, before })
    }

    #[inline]
    pub(crate) fn reset(&self, deadline: Moment) -> Reset {
        let update = self.state().update(|state| match state.phase() {
            Phase::Waiting => Some(retime(state, deadline) - WALL),
            Phase::Cycling | Phase::Moved => Some(state.to(Phase::Moved).due(deadline) - WALL),
            _ => None,
        });
        self.describe(update, deadline)
    }

    /// Estimates the deadline anew, if the entry waits for a wall-clock time.
    pub(crate) fn reestimate(&self, reading: Reading) -> Reset {
        let mut deadline = Moment::NEVER;
        let update = self.state().update(|state| {
            (state.is(Phase::Waiting) && state.has(WALL)).then(|| {
                // SAFETY: seen with `WALL`.
                deadline = reading.aim(unsafe { self.wall_target() }.get(), Moment::ceil);
                retime(state, deadline)
            })
        });
        self.describe(update, deadline)
    }

    /// Asks the shard to look at a waiting entry.
    pub(crate) fn nudge(&self) -> Option<Queued> {
        let update = self.state().update(|state| state.is(Phase::Waiting).then(|| state + INBOX));
        self.notice(update.ok()?)
    }

    /// Flags a run in progress. False if there is none.
    pub(crate) fn interrupt(&self) -> bool {
        let is_running = |state: State| !state.is(Phase::Waiting) && !state.is_finished();
        self.state().update(|state| is_running(state).then(|| state + INTERRUPT)).is_ok()
    }

    /// The owner that a CAS from `before` made by setting `INBOX`.
    #[inline]
    pub(super) fn notice(&self, before: State) -> Option<Queued> {
        (!before.has(INBOX)).then(|| Queued(self.alias()))
    }

    #[inline]
    fn describe(&self, update: Result<State, State>, deadline: Moment) -> Reset {
        match update {
            Ok(before) if before.is(Phase::Waiting) && deadline < before.deadline() => {
                Reset::Earlier(self.notice(before))
            }
            Ok(_) => Reset::Later,
            Err(_) => Reset::Refused,
        }
    }
}

#[inline]
fn retime(state: State, deadline: Moment) -> State {
    if deadline < state.deadline() { state.due(deadline) + INBOX } else { state.due(deadline) }
}

impl Cancellation<'_> {
    /// Wakes the waiter now, so that the drop has only the closure left to do.
    #[inline]
    pub(crate) fn wake(&mut self) {
        if self.before.is(Phase::Waiting) && self.before.has(WAITER) {
            self.before = self.before - WAITER;
            // SAFETY: the waker belongs to whoever finishes the entry, and this runs once.
            unsafe { self.entry.take_waker() }.wake();
        }
    }

    /// Hands over a one-shot's closure instead of dropping it.
    pub(crate) fn salvage(mut self) -> Option<Salvaged> {
        self.wake();
        let Some(Call::Once { take, .. }) = self.entry.table().task.map(|task| &task.call) else {
            return None;
        };
        let this = ManuallyDrop::new(self);
        // SAFETY: a one-shot is only cancelled while it waits, so the closure is there and ours.
        let body = unsafe { take(this.entry) };
        Some(Salvaged { body, deadline: this.before.deadline() })
    }
}

impl Drop for Cancellation<'_> {
    #[inline]
    fn drop(&mut self) {
        // In a run, the runner does all this when it ends.
        if self.before.is(Phase::Waiting) {
            // The waiter goes first, because the closure's destructor may wait for it.
            let _drop_even_after_a_panic = Body(self.entry);
            self.wake();
        }
    }
}

/// Drops the closure of an entry whose phase a cancel has moved away from `Waiting`.
struct Body<'a>(&'a Entry);

impl Drop for Body<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(task) = self.0.table().task {
            // SAFETY: only made by that cancel, so the closure is there and ours.
            unsafe { (task.drop_body)(self.0) };
        }
    }
}
