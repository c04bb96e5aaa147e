//! What any owner may do to an entry: look at it, cancel it, move it, interrupt it.
//!
//! A change that the shard must hear of sets `INBOX`. If the flag was clear, the caller gets a
//! [`Queued`] to push. If the flag was set, the shard is going to look anyway. An unsorted entry needs no
//! shard: the caller takes it out of its cell, as [`cells`](super::cells) describes.

use super::body::Basis;
use super::cells::{Detached, Removal};
use super::layout::{Entry, RunFn};
use super::owners::Queued;
use super::state::{ESTIMATE, HANDLE, INBOX, INTERRUPT, Phase, SHARD, State, WAITER};
use crate::clock::Moment;
use std::mem::ManuallyDrop;
use std::task::Waker;

pub(crate) enum Reset {
    /// The entry has started or is finished.
    Refused,
    /// The shard need not hear of the reset, because it reads the deadline again before it fires.
    Later,
    /// The shard must hear of the reset. There is no notice to post if one is on its way already.
    Earlier(Option<Queued>),
    /// An unsorted entry was reset to earlier. It has left its cell, and needs a new one.
    Detached(Detached),
}

/// A cancel that won. Its drop runs user code: the drop wakes the waiter and drops the closure.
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

    pub(crate) fn is_estimate(&self) -> bool {
        self.state().peek().has(ESTIMATE)
    }

    /// The deadline of the next run, if there is one and it is known.
    pub(crate) fn next_deadline(&self) -> Option<Moment> {
        let state = self.state().load();
        (state.is_pending() || state.is(Phase::Moved)).then(|| state.deadline())
    }

    /// The deadline. If this call misses a `reset`, the `reset` sees everything that this thread did before.
    pub(crate) fn settled_deadline(&self) -> Moment {
        self.state().rendezvous().deadline()
    }

    /// Cancels an entry that is pending, or a repeating task that is in a run.
    #[inline]
    pub(crate) fn cancel(&self) -> Option<(Cancellation<'_>, Option<Queued>)> {
        self.cancel_by(|state| match state.phase() {
            Phase::Waiting => Some(state.to(Phase::Cancelled) + INBOX),
            Phase::Cycling | Phase::Moved => Some(state.to(Phase::Stopping)),
            _ => None,
        })
    }

    /// Cancels an entry that no shard has seen.
    pub(super) fn cancel_unsorted(&self) -> Option<Cancellation<'_>> {
        self.cancel_by(|_| None).map(|(cancellation, _)| cancellation)
    }

    #[inline]
    fn cancel_by(
        &self,
        if_sorted: impl Fn(State) -> Option<State>,
    ) -> Option<(Cancellation<'_>, Option<Queued>)> {
        let cancel = |state: State| match state.phase() {
            Phase::Unsorted => Some(state.to(Phase::Cancelled) - SHARD),
            _ => if_sorted(state),
        };
        let before = self.state().update(cancel).ok()?;
        if before.is(Phase::Unsorted) {
            // SAFETY: our CAS ended the phase `Unsorted`. Without `HANDLE` the CAS also cleared the last owner bit,
            // and then the caller has a reference of its own.
            unsafe {
                self.leave_cell();
                if !before.has(HANDLE) {
                    self.remove_ref();
                }
            }
        }
        let notice = before.is(Phase::Waiting).then(|| self.notice(before)).flatten();
        Some((Cancellation { entry: self, before }, notice))
    }

    #[inline]
    pub(crate) fn reset(&self, deadline: Moment) -> Reset {
        let update = self.state().update(|state| match state.phase() {
            Phase::Unsorted | Phase::Waiting => Some(retime(state, deadline) - ESTIMATE),
            Phase::Cycling | Phase::Moved => Some(state.to(Phase::Moved).due(deadline) - ESTIMATE),
            _ => None,
        });
        self.describe(update, deadline)
    }

    /// Replaces an estimated deadline of a pending task. `estimate` is given the old one.
    pub(crate) fn revise(&self, estimate: impl Fn(Basis, Moment) -> Moment) -> Reset {
        let mut deadline = Moment::NEVER;
        let update = self.state().update(|state| {
            (state.is_pending() && state.has(ESTIMATE)).then(|| {
                deadline = estimate(self.basis(), state.deadline());
                retime(state, deadline)
            })
        });
        self.describe(update, deadline)
    }

    /// Asks the shard to look at a waiting entry. An unsorted one will be looked at anyway.
    pub(crate) fn notify(&self) -> Option<Queued> {
        let update = self.state().update(|state| state.is(Phase::Waiting).then(|| state + INBOX));
        self.notice(update.ok()?)
    }

    /// Flags a run in progress. False if there is none.
    pub(crate) fn interrupt(&self) -> bool {
        let is_running = |state: State| !state.is_pending() && !state.is_finished();
        self.state().update(|state| is_running(state).then(|| state + INTERRUPT)).is_ok()
    }

    /// The notice to post after a CAS from `before` that has set `INBOX`. `None` if the flag was set already.
    #[inline]
    pub(super) fn notice(&self, before: State) -> Option<Queued> {
        (!before.has(INBOX)).then(|| Queued(self.alias()))
    }

    #[inline]
    fn describe(&self, update: Result<State, State>, deadline: Moment) -> Reset {
        match update {
            Ok(before) if !before.is_pending() || deadline >= before.deadline() => Reset::Later,
            Ok(before) if before.is(Phase::Waiting) => Reset::Earlier(self.notice(before)),
            Ok(_) => {
                let notice = Queued(self.alias());
                // SAFETY: our CAS ended the phase `Unsorted`.
                let removal = unsafe { self.leave_cell() };
                self.set_place(Self::NOWHERE);
                match removal {
                    Removal::Alone => Reset::Detached(Detached(notice)),
                    Removal::Raced => Reset::Earlier(Some(notice)),
                }
            }
            Err(_) => Reset::Refused,
        }
    }
}

/// A pending state with a new deadline.
#[inline]
fn retime(state: State, deadline: Moment) -> State {
    let next = state.due(deadline);
    match state.phase() {
        _ if deadline >= state.deadline() => next,
        Phase::Unsorted => next.to(Phase::Waiting) - SHARD + INBOX,
        _ => next + INBOX,
    }
}

impl Cancellation<'_> {
    /// Wakes the waiter now, so that the drop has only the closure left to do.
    #[inline]
    pub(crate) fn wake(&mut self) {
        if let Some(waker) = self.take_waker() {
            waker.wake();
        }
    }

    /// Takes the waiter's waker, so that the drop does not wake it.
    #[inline]
    pub(crate) fn take_waker(&mut self) -> Option<Waker> {
        let has_waiter = self.before.is_pending() && self.before.has(WAITER);
        self.before = self.before - WAITER;
        // SAFETY: the waker belongs to whoever finishes the entry, and the flag is ours no more.
        has_waiter.then(|| unsafe { self.entry.take_waker() })
    }

    /// Hands over a one-shot's closure instead of dropping it.
    pub(crate) fn salvage(mut self) -> Option<Salvaged> {
        self.wake();
        let Some(RunFn::Once { take, .. }) = self.entry.table().task.map(|task| &task.call) else {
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
        // If the task is in a run, the runner wakes the waiter and drops the closure afterwards.
        if self.before.is_pending() {
            // The waiter goes first, because the closure's destructor may wait for the waiter.
            let _drop_even_after_a_panic = DropClosure(self.entry);
            self.wake();
        }
    }
}

/// Drops the closure of an entry whose phase a cancel has moved away from pending.
struct DropClosure<'a>(&'a Entry);

impl Drop for DropClosure<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(task) = self.0.table().task {
            // SAFETY: only made by the cancel that won, so the closure is there and ours.
            unsafe { (task.drop_body)(self.0) };
        }
    }
}
