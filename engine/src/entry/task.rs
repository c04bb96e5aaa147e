//! Entries that hold a closure: the only code that knows its type.

use super::job::{Context, Fired, Kind, NextAction, Repeat, RunResult};
use super::join::Joiner;
use super::layout::{Call, Entry, Home, TaskVtable, Vtable};
use super::owners::{Held, Queued};
use super::state::{HANDLE, INBOX, Phase, SHARD};
use crate::clock::Deadline;
use crate::panics::Panic;
use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};

/// The closure, and later what came of it, in the same place. The phase tells which.
union Stage<B, T> {
    body: ManuallyDrop<B>,
    result: ManuallyDrop<T>,
    /// Boxed, so that it does not make the entry of a one-word closure any bigger.
    panic: ManuallyDrop<Box<Panic>>,
}

/// The vtable functions for a body `B` with result `T`. [`TaskVtable`] has their contracts.
struct Task<const WALLS: usize, B, T>(PhantomData<(B, T)>);

impl<const WALLS: usize, B, T> Task<WALLS, B, T> {
    const fn table(call: Call) -> TaskVtable {
        TaskVtable {
            call,
            drop_body: Self::drop_body,
            take_output: Self::take_output,
            store_panic: Self::store_panic,
        }
    }

    const fn vtable(kind: Kind, task: &'static TaskVtable) -> Vtable {
        Vtable { kind, free: Entry::free::<WALLS, Stage<B, T>>, task: Some(task), watched: false }
    }

    #[inline]
    fn create(vtable: &'static Vtable, body: B, aim: Deadline, home: Home) -> Unsent<B, T> {
        let stage = Stage::<B, T> { body: ManuallyDrop::new(body) };
        let entry = Entry::allocate::<WALLS, _>(vtable, HANDLE | INBOX, aim, home, stage);
        Unsent { entry, take_body: Self::take_body, result: PhantomData }
    }

    #[inline]
    unsafe fn stage<R>(entry: &Entry, touch: impl FnOnce(&mut Stage<B, T>) -> R) -> R {
        // SAFETY: the entry was made by `create`, and the caller has the right to its payload.
        unsafe { entry.payload::<WALLS, Stage<B, T>>().with_mut(|stage| touch(&mut *stage)) }
    }

    #[inline]
    unsafe fn take_body(entry: &Entry) -> B {
        // SAFETY: the caller knows that the body is there.
        unsafe { Self::stage(entry, |stage| ManuallyDrop::take(&mut stage.body)) }
    }

    unsafe fn drop_body(entry: &Entry) {
        // SAFETY: as for `take_body`.
        drop(unsafe { Self::take_body(entry) });
    }

    unsafe fn store_panic(entry: &Entry, panic: Panic) {
        // SAFETY: the body is gone, and the caller has the right to the payload.
        unsafe { Self::stage(entry, |stage| stage.panic = ManuallyDrop::new(Box::new(panic))) };
    }

    unsafe fn take_output(entry: &Entry, phase: Phase, destination: *mut ()) {
        // SAFETY: `phase` names the field. A repeating task's `()` needs no storing.
        let output = unsafe {
            Self::stage(entry, |stage| match phase {
                Phase::Returned => Ok(ManuallyDrop::take(&mut stage.result)),
                _ => Err(*ManuallyDrop::take(&mut stage.panic)),
            })
        };
        if !destination.is_null() {
            // SAFETY: the caller has room for this type there.
            unsafe { destination.cast::<Result<T, Panic>>().write(output) };
        }
    }
}

impl<const WALLS: usize, F: FnOnce() -> T + Send + 'static, T: 'static> Task<WALLS, F, T> {
    const ONCE: &'static Vtable = &Self::vtable(Kind::Once, Self::ONCE_TASK);
    const ONCE_TASK: &'static TaskVtable =
        &Self::table(Call::Once { run: Self::run, take: Self::box_body });

    unsafe fn run(entry: &Entry, context: Context<'_>) -> Phase {
        // SAFETY: the caller has the right to the payload throughout, and the body is there.
        unsafe {
            match context.panics.catch(Self::take_body(entry)) {
                Ok(result) => {
                    Self::stage(entry, |stage| stage.result = ManuallyDrop::new(result));
                    Phase::Returned
                }
                Err(panic) => {
                    Self::store_panic(entry, panic);
                    Phase::Panicked
                }
            }
        }
    }

    unsafe fn box_body(entry: &Entry) -> Box<dyn FnOnce() + Send> {
        // SAFETY: as for `take_body`.
        let body = unsafe { Self::take_body(entry) };
        Box::new(move || drop(body()))
    }
}

impl<R: Repeat> Task<1, R, ()> {
    const REPEATING: &'static Vtable = &Self::vtable(Kind::Repeating, Self::REPEATING_TASK);
    const REPEATING_TASK: &'static TaskVtable = &Self::table(Call::Repeating(Self::lap));

    unsafe fn lap(entry: &Entry, fired: Fired, context: Context<'_>) -> RunResult {
        // SAFETY: the caller has the right to the payload, and the body is there.
        let lap = || unsafe { Self::stage(entry, |stage| (*stage.body).lap(fired, context)) };
        let failed = |panic| RunResult { returned: false, then: NextAction::Fail(panic) };
        context.panics.catch(lap).unwrap_or_else(failed)
    }
}

/// A task that no other thread knows of yet.
#[must_use]
pub(crate) struct Unsent<B, T> {
    entry: Entry,
    take_body: unsafe fn(&Entry) -> B,
    result: PhantomData<fn(T) -> T>,
}

impl<F: FnOnce() -> T + Send + 'static, T: Send + 'static> Unsent<F, T> {
    #[inline]
    pub(crate) fn once(body: F, aim: Deadline, home: Home) -> Self {
        match aim.wall {
            None => Task::<0, F, T>::create(Task::<0, F, T>::ONCE, body, aim, home),
            Some(_) => Task::<1, F, T>::create(Task::<1, F, T>::ONCE, body, aim, home),
        }
    }
}

impl<R: Repeat> Unsent<R, ()> {
    pub(crate) fn repeating(body: R, aim: Deadline, home: Home) -> Self {
        Task::<1, R, ()>::create(Task::<1, R, ()>::REPEATING, body, aim, home)
    }
}

impl<B, T> Unsent<B, T> {
    /// Skips the inbox, for a caller that has the shard's claim.
    #[inline]
    pub(crate) fn hand_over(self) -> (Joiner<T>, Held) {
        self.entry.state().rewrite(|state| state - INBOX + SHARD);
        (Joiner(self.entry.alias(), self.result), Held(self.entry))
    }

    /// Offers the task to `push`. If that refuses, the body comes back.
    #[inline]
    pub(crate) fn send(
        self,
        push: impl FnOnce(Queued) -> Result<(), Queued>,
    ) -> Result<Joiner<T>, B> {
        let handle = Joiner(self.entry.alias(), self.result);
        let Err(_refused) = push(Queued(self.entry)) else { return Ok(handle) };
        mem::forget(handle.cancel().expect("a refused task is still waiting"));
        // SAFETY: the cancel made the body ours, and forgetting it left the body in place.
        Err(unsafe { (self.take_body)(&handle) })
    }
}
