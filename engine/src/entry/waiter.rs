//! The waker of whoever waits for an entry.
//!
//! While `WAITER` is clear, the slot is empty and the handle may write it. While the flag is set, the slot
//! is only read, and the waker belongs to whoever finishes the entry. The handle gets the waker back by
//! clearing `WAITER`, which fails once the entry is finished.

use super::layout::Entry;
use super::state::WAITER;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::task::{Poll, Waker};

impl Entry {
    /// Has `waker` woken, in place of any earlier one, when the entry finishes.
    ///
    /// # Safety
    /// The caller is the handle, borrowed exclusively.
    #[inline]
    pub(super) unsafe fn watch(&self, waker: &Waker) -> Poll<()> {
        let state = self.state().load();
        if state.is_finished() {
            return Poll::Ready(());
        }
        // SAFETY: only the handle empties or rewrites the slot, and the copy is only compared.
        if state.has(WAITER) && unsafe { self.copy_waker() }.will_wake(waker) {
            return Poll::Pending;
        }
        // SAFETY: the caller's contract.
        unsafe { self.replace_waker(waker.clone()) }
    }

    /// # Safety
    /// As for [`watch`](Self::watch).
    unsafe fn replace_waker(&self, waker: Waker) -> Poll<()> {
        // SAFETY: the caller's contract.
        let _old = unsafe { self.unwatch() };
        if self.state().load().is_finished() {
            return Poll::Ready(());
        }
        // SAFETY: `WAITER` is clear, or the entry would be finished.
        unsafe { self.waker_slot().with_mut(|slot| slot.write(MaybeUninit::new(waker))) };
        if self.state().update(|state| (!state.is_finished()).then(|| state + WAITER)).is_ok() {
            return Poll::Pending;
        }
        // SAFETY: the finisher did not see `WAITER`, so the waker is still ours.
        drop(unsafe { self.take_waker() });
        Poll::Ready(())
    }

    /// Takes the waker back, unless there is none or a finisher has it.
    ///
    /// # Safety
    /// As for [`watch`](Self::watch).
    pub(super) unsafe fn unwatch(&self) -> Option<Waker> {
        let retract = self
            .state()
            .update(|state| (state.has(WAITER) && !state.is_finished()).then(|| state - WAITER));
        // SAFETY: clearing `WAITER` made the waker ours.
        retract.ok().map(|_| unsafe { self.take_waker() })
    }

    /// # Safety
    /// The slot is filled, and the waker is the caller's.
    #[inline]
    pub(super) unsafe fn take_waker(&self) -> Waker {
        // SAFETY: the caller's contract.
        ManuallyDrop::into_inner(unsafe { self.copy_waker() })
    }

    /// # Safety
    /// The slot has been filled, and nobody writes it meanwhile.
    #[inline]
    pub(super) unsafe fn copy_waker(&self) -> ManuallyDrop<Waker> {
        // SAFETY: the caller's contract.
        unsafe { ManuallyDrop::new(self.waker_slot().with(|slot| (*slot).assume_init_read())) }
    }
}
