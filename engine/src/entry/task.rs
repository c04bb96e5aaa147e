//! Entries that hold a closure: the only code that knows its type.

use super::body::{Deadline, EntryType, NextAction, Ran, Repeat, RunContext, RunResult};
use super::cells::Unsorted;
use super::join::Joiner;
use super::layout::{ALL_WORDS, Entry, RunFn, Sequence, TaskVtable, Vtable};
use super::state::{ESTIMATE, HANDLE, Phase};
use crate::clock::Resolution;
use crate::panics::Panic;
use std::any::TypeId;
use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};

/// The closure, and later its result or its panic, in the same place. The phase tells which.
union Payload<B, T> {
    body: ManuallyDrop<B>,
    result: ManuallyDrop<T>,
    /// Boxed, so that a panic does not make the entry of a one-word closure any bigger.
    panic: ManuallyDrop<Box<Panic>>,
}

/// The vtable functions for a body `B` with result `T`. [`TaskVtable`] has their contracts.
struct Task<const WORDS: usize, B, T>(PhantomData<(B, T)>);

impl<const WORDS: usize, B: 'static, T> Task<WORDS, B, T> {
    const fn table(call: RunFn) -> TaskVtable {
        TaskVtable {
            type_id: TypeId::of::<B>,
            has_words: WORDS == ALL_WORDS,
            call,
            drop_body: Self::drop_body,
            take_output: Self::take_output,
            store_panic: Self::store_panic,
        }
    }

    const fn vtable(entry_type: EntryType, task: &'static TaskVtable) -> Vtable {
        Vtable {
            entry_type,
            free: Entry::free::<WORDS, Payload<B, T>>,
            task: Some(task),
            watched: false,
        }
    }

    #[inline]
    fn create(vtable: &'static Vtable, body: B, timing: Timing) -> (Unconfirmed<B, T>, Unsorted) {
        let stage = Payload::<B, T> { body: ManuallyDrop::new(body) };
        let Timing { deadline, resolution, sequence } = timing;
        let flags = if deadline.basis.is_some() { HANDLE | ESTIMATE } else { HANDLE };
        let basis = deadline.basis.map_or(0, |basis| basis.0);
        let all_words = [basis, resolution.micros(), sequence.map_or(0, |sequence| sequence.0)];
        let words: [_; WORDS] = std::array::from_fn(|index| all_words[index]);
        let entry = Entry::allocate(vtable, flags, deadline.at, words, stage);
        let handle = Joiner(entry.alias(), PhantomData);
        (Unconfirmed { handle, take_body: Self::take_body }, Unsorted(entry))
    }

    #[inline]
    unsafe fn stage<R>(entry: &Entry, touch: impl FnOnce(&mut Payload<B, T>) -> R) -> R {
        // SAFETY: the entry was made by `create`, and the caller has the right to its payload.
        unsafe { entry.payload::<WORDS, Payload<B, T>>().with_mut(|stage| touch(&mut *stage)) }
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

impl<const WORDS: usize, F: FnOnce() -> T + Send + 'static, T: 'static> Task<WORDS, F, T> {
    const ONCE: &'static Vtable = &Self::vtable(EntryType::Once, Self::ONCE_TASK);
    const ONCE_TASK: &'static TaskVtable =
        &Self::table(RunFn::Once { run: Self::run, take: Self::box_body });

    unsafe fn run(entry: &Entry, context: RunContext<'_>) -> Phase {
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

impl<R: Repeat> Task<ALL_WORDS, R, ()> {
    const REPEATING: &'static Vtable = &Self::vtable(EntryType::Repeating, Self::REPEATING_TASK);
    const REPEATING_TASK: &'static TaskVtable = &Self::table(RunFn::Repeating(Self::repeat));

    unsafe fn repeat(entry: &Entry, deadline: Deadline, context: RunContext<'_>) -> RunResult {
        // SAFETY: the caller has the right to the payload, and the body is there.
        let run = || unsafe { Self::stage(entry, |stage| (*stage.body).run(deadline, context)) };
        let failed = |panic| RunResult { ran: Ran::Panicked, next: NextAction::Fail(panic) };
        context.panics.catch(run).unwrap_or_else(failed)
    }
}

/// When a new task is due, and what it must remember for later.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub(crate) deadline: Deadline,
    pub(crate) resolution: Resolution,
    pub(crate) sequence: Option<Sequence>,
}

/// The handle of a new task, which can still give the body back if the engine refuses it.
#[must_use]
pub(crate) struct Unconfirmed<B, T> {
    pub(crate) handle: Joiner<T>,
    take_body: unsafe fn(&Entry) -> B,
}

impl<F: FnOnce() -> T + Send + 'static, T: Send + 'static> Unconfirmed<F, T> {
    #[inline]
    pub(crate) fn once(body: F, timing: Timing) -> (Self, Unsorted) {
        match timing {
            Timing {
                deadline: Deadline { basis: None, .. },
                resolution: Resolution::FINEST,
                sequence: None,
            } => Task::<0, F, T>::create(Task::<0, F, T>::ONCE, body, timing),
            _ => Task::<ALL_WORDS, F, T>::create(Task::<ALL_WORDS, F, T>::ONCE, body, timing),
        }
    }
}

impl<R: Repeat> Unconfirmed<R, ()> {
    pub(crate) fn repeating(body: R, timing: Timing) -> (Self, Unsorted) {
        Task::<ALL_WORDS, R, ()>::create(Task::<ALL_WORDS, R, ()>::REPEATING, body, timing)
    }
}

impl<B, T> Unconfirmed<B, T> {
    /// Cancels the task and returns its body. Returns the handle if a shard was quicker: a task that
    /// the shard has sorted may have run by now, and so counts as accepted.
    pub(crate) fn withdraw(self) -> Result<B, Joiner<T>> {
        if self.handle.cancel_unsorted().map(mem::forget).is_none() {
            return Err(self.handle);
        }
        // SAFETY: the cancel made the body ours, and forgetting the cancellation left the body in place.
        Ok(unsafe { (self.take_body)(&self.handle) })
    }
}
