//! An entry whose whole payload is a waker: the engine's side of a `Sleep`.

use super::job::Kind;
use super::layout::{Entry, Home, Vtable};
use super::owners::{Held, Queued};
use super::state::{HANDLE, INBOX, Phase, State, WAITER};
use crate::clock::{Deadline, Moment};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Deref;
use std::task::{Poll, Waker};

static VTABLE: Vtable = Vtable {
    kind: Kind::Alarm,
    free: Entry::free::<1, MaybeUninit<Waker>>,
    task: None,
    watched: false,
};

/// Owns the `HANDLE` bit of an alarm. It must end in [`abandon`](Self::abandon), or it leaks.
#[must_use]
pub(crate) struct Alarm(Entry);

impl Alarm {
    #[inline]
    pub(crate) fn new(waker: Waker, aim: Deadline, home: Home) -> (Self, Queued) {
        let flags = HANDLE | INBOX | WAITER;
        let entry = Entry::allocate::<1, _>(&VTABLE, flags, aim, home, MaybeUninit::new(waker));
        (Self(entry.alias()), Queued(entry))
    }

    /// Ready with true if it fired, and with false if its engine stopped first.
    #[inline]
    pub(crate) fn poll(&mut self, waker: &Waker) -> Poll<bool> {
        // SAFETY: this is the handle, borrowed exclusively.
        unsafe { self.watch(waker) }.map(|()| self.state().peek().is(Phase::Returned))
    }

    /// Cancels, takes the waker back and lets go, all in one CAS.
    #[inline]
    pub(crate) fn abandon(self) -> (Option<Queued>, Option<Waker>) {
        // Copied beforehand, because after the CAS the shard may free the entry at once.
        // SAFETY: `WAITER` says that the slot was filled, and only this handle writes it.
        let copy = self.state().peek().has(WAITER).then(|| unsafe { self.copy_waker() });
        let cancel = |state: State| state.to(Phase::Cancelled) - WAITER - HANDLE + INBOX;
        match self.state().update(|state| state.is(Phase::Waiting).then(|| cancel(state))) {
            Ok(before) => (self.notice(before), copy.map(ManuallyDrop::into_inner)),
            Err(_) => {
                // SAFETY: this type owns the bit, and is consumed.
                unsafe { self.release(HANDLE) };
                (None, None)
            }
        }
    }
}

impl Deref for Alarm {
    type Target = Entry;

    #[inline]
    fn deref(&self) -> &Entry {
        &self.0
    }
}

impl Held {
    /// Fires an alarm and returns the waker to wake. Gives the alarm back if it was reset to later.
    #[inline]
    pub(crate) fn fire(self, now: Moment) -> Result<Option<Waker>, Self> {
        assert_eq!(self.kind(), Kind::Alarm);
        let is_due = |state: State| state.is(Phase::Waiting) && state.deadline() <= now;
        match self.state().update(|state| is_due(state).then(|| state.to(Phase::Returned))) {
            // SAFETY: the waker belongs to whoever finishes the entry.
            Ok(before) => Ok(before.has(WAITER).then(|| unsafe { self.take_waker() })),
            Err(state) if state.is(Phase::Waiting) => Err(self),
            Err(_) => Ok(None),
        }
    }
}
