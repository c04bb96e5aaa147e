//! An entry whose whole payload is a waker: the engine's side of a `Sleep`.

use super::body::EntryType;
use super::cells::Unsorted;
use super::layout::{Entry, Vtable};
use super::owners::{Held, deref_to_entry};
use super::state::{HANDLE, Phase, State, WAITER};
use crate::clock::Moment;
use std::mem::MaybeUninit;
use std::task::Waker;

static VTABLE: Vtable = Vtable {
    entry_type: EntryType::Alarm,
    free: Entry::free::<0, MaybeUninit<Waker>>,
    task: None,
    watched: false,
};

/// Owns the `HANDLE` bit of an alarm. Cancel the alarm before dropping this, or the alarm stays set.
#[must_use]
pub(crate) struct Alarm(Entry);

impl Alarm {
    #[inline]
    pub(crate) fn new(waker: Waker, deadline: Moment) -> (Self, Unsorted) {
        let entry =
            Entry::allocate(&VTABLE, HANDLE | WAITER, deadline, [], MaybeUninit::new(waker));
        (Self(entry.alias()), Unsorted(entry))
    }

    /// How the alarm stands for a task that would be woken by `waker`.
    #[inline]
    pub(crate) fn status(&self, waker: &Waker) -> AlarmStatus {
        match self.state().load().phase() {
            Phase::Returned => AlarmStatus::Fired,
            Phase::Cancelled => AlarmStatus::Void,
            // SAFETY: an alarm's slot is filled before any other thread knows of it, and is never
            // written again. The copy is only compared.
            _ if unsafe { self.copy_waker() }.will_wake(waker) => AlarmStatus::Waiting,
            _ => AlarmStatus::Void,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AlarmStatus {
    Waiting,
    Fired,
    /// The alarm will not wake this task, because its shard has stopped or it holds another waker.
    Void,
}

impl Drop for Alarm {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this type owns the bit.
        unsafe { self.release(HANDLE) };
    }
}

deref_to_entry!(Alarm);

impl Held {
    /// Fires an alarm, unless it has been cancelled or reset to later.
    #[inline]
    pub(crate) fn fire(&self, now: Moment) -> Firing {
        assert_eq!(self.entry_type(), EntryType::Alarm);
        let is_due = |state: State| state.is(Phase::Waiting) && state.deadline() <= now;
        match self.state().update(|state| is_due(state).then(|| state.to(Phase::Returned))) {
            // SAFETY: the waker belongs to whoever finishes the entry.
            Ok(_) => Firing::Fired(unsafe { self.take_waker() }),
            Err(state) if state.is(Phase::Waiting) => Firing::Postponed,
            Err(_) => Firing::Cancelled,
        }
    }
}

pub(crate) enum Firing {
    Fired(Waker),
    Postponed,
    Cancelled,
}
