//! An entry whose whole payload is a waker: the engine's side of a `Sleep`.

use super::body::EntryType;
use super::cells::Unsorted;
use super::layout::{Entry, Vtable, WALL_ONLY};
use super::owners::Held;
use super::state::{HANDLE, Phase, State, WAITER};
use crate::clock::{Deadline, Moment, Resolution};
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::task::{Poll, Waker};

static VTABLE: Vtable = Vtable {
    entry_type: EntryType::Alarm,
    free: Entry::free::<WALL_ONLY, MaybeUninit<Waker>>,
    task: None,
    watched: false,
};

/// Owns the `HANDLE` bit of an alarm. Cancel the alarm before dropping this, or it stays set.
#[must_use]
pub(crate) struct Alarm(Entry);

impl Alarm {
    #[inline]
    pub(crate) fn new(waker: Waker, deadline: Deadline) -> (Self, Unsorted) {
        let (flags, waker) = (HANDLE | WAITER, MaybeUninit::new(waker));
        let entry =
            Entry::allocate::<WALL_ONLY, _>(&VTABLE, flags, deadline, Resolution::FINEST, waker);
        (Self(entry.alias()), Unsorted(entry))
    }

    /// Ready with true if it fired, and with false if its engine stopped first.
    #[inline]
    pub(crate) fn poll(&mut self, waker: &Waker) -> Poll<bool> {
        // SAFETY: this is the handle, borrowed exclusively.
        unsafe { self.watch(waker) }.map(|()| self.state().peek().is(Phase::Returned))
    }
}

impl Drop for Alarm {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this type owns the bit.
        unsafe { self.release(HANDLE) };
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
    /// Fires an alarm, unless it has been cancelled or reset to later.
    #[inline]
    pub(crate) fn fire(&self, now: Moment) -> Firing {
        assert_eq!(self.entry_type(), EntryType::Alarm);
        let is_due = |state: State| state.is(Phase::Waiting) && state.deadline() <= now;
        match self.state().update(|state| is_due(state).then(|| state.to(Phase::Returned))) {
            // SAFETY: the waker belongs to whoever finishes the entry.
            Ok(before) => Firing::Fired(before.has(WAITER).then(|| unsafe { self.take_waker() })),
            Err(state) if state.is(Phase::Waiting) => Firing::Postponed,
            Err(_) => Firing::Cancelled,
        }
    }
}

pub(crate) enum Firing {
    /// Without a waker if the `Sleep` is replacing it just now, and will see the outcome by itself.
    Fired(Option<Waker>),
    Postponed,
    Cancelled,
}
