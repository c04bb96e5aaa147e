//! The handle of a task, which owns its result.

use super::layout::Entry;
use super::owners::deref_to_entry;
use super::state::{HANDLE, Phase, State, WAITER};
use crate::panics::Panic;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr;
use std::task::{Poll, Waker, ready};

pub(crate) enum Outcome<T> {
    Returned(T),
    Panicked(Panic),
    Cancelled,
}

/// Owns the `HANDLE` bit of a task whose result is a `T`.
///
/// Only `Send` results get in, and `&self` never reaches one, so this is `Send` and `Sync`.
#[repr(transparent)]
pub(crate) struct Joiner<T>(pub(super) Entry, pub(super) PhantomData<fn(T) -> T>);

impl<T> Joiner<T> {
    /// # Panics
    /// If an earlier call has returned the result.
    pub(crate) fn poll(&mut self, waker: &Waker) -> Poll<Outcome<T>> {
        // SAFETY: this is the handle, borrowed exclusively.
        ready!(unsafe { self.watch(waker) });
        let taken = self.state().update(|state| state.has_output().then(|| state.to(Phase::Taken)));
        let state = match taken {
            Ok(state) => state,
            Err(state) if state.is(Phase::Cancelled) => return Poll::Ready(Outcome::Cancelled),
            Err(_) => panic!("a `Timer` was polled after it had returned its result"),
        };
        let mut output = MaybeUninit::<Result<T, Panic>>::uninit();
        // SAFETY: the output is the handle's, `Taken` keeps it from being read twice, and the entry
        // was made with this `T`.
        let output = unsafe {
            (self.task().take_output)(self, state.phase(), output.as_mut_ptr().cast());
            output.assume_init()
        };
        Poll::Ready(output.map_or_else(Outcome::Panicked, Outcome::Returned))
    }

    /// The drop of a handle that has a waker or a result to get rid of.
    #[cold]
    fn drop_slowly(&mut self) {
        // SAFETY: this is the handle, borrowed exclusively.
        let _waker = unsafe { self.unwatch() };
        if let Err(state) = self.leave() {
            let _release_even_after_a_panic = ReleaseOnDrop(self);
            if state.has_output() {
                // SAFETY: the run ended while the handle existed, so the output is the handle's.
                unsafe { (self.task().take_output)(self, state.phase(), ptr::null_mut()) };
            }
        }
    }

    /// Lets go of the entry, unless there is something to clean up first.
    #[inline]
    fn leave(&self) -> Result<(), State> {
        let is_tidy = |state: State| {
            if state.is_finished() { !state.has_output() } else { !state.has(WAITER) }
        };
        let update = self
            .state()
            .update(|state| (is_tidy(state) && state.owners() != HANDLE).then(|| state - HANDLE));
        match update {
            Ok(_) => Ok(()),
            Err(state) if is_tidy(state) => {
                // SAFETY: ours was the last owner bit.
                unsafe { self.remove_ref() };
                Ok(())
            }
            Err(state) => Err(state),
        }
    }
}

impl<T> Drop for Joiner<T> {
    #[inline]
    fn drop(&mut self) {
        if self.leave().is_err() {
            self.drop_slowly();
        }
    }
}

deref_to_entry!(Joiner<T>);

struct ReleaseOnDrop<'a>(&'a Entry);

impl Drop for ReleaseOnDrop<'_> {
    fn drop(&mut self) {
        // SAFETY: only made by the handle, as its last act.
        unsafe { self.0.release(HANDLE) };
    }
}
