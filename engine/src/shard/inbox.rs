//! The way into a shard: an intrusive list that any thread pushes onto, and the shard takes whole.
//!
//! A push is one CAS, so a thread that stops halfway hides nothing that others have pushed.
//!
//! Shutdown is a tag on the list's head, so the push itself decides whether it came in time. With a
//! separate flag, a task could be accepted after the shard had looked for the last time.

use crate::entry::{Node, Queued, RawLink};
use crate::sync::AtomicPtr;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::{mem, ptr};

/// What an inbox still takes. A gate only ever moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gate {
    Open,
    /// No new tasks. Alarms, and news of tasks that were accepted, still pass.
    Closed,
    /// Nothing, because nobody will look again.
    Sealed,
}

const GATE_MASK: usize = 0b11;

fn split(head: RawLink) -> (RawLink, Gate) {
    let gate = match head.addr() & GATE_MASK {
        0 => Gate::Open,
        1 => Gate::Closed,
        _ => Gate::Sealed,
    };
    (head.map_addr(|address| address & !GATE_MASK), gate)
}

fn join(first: RawLink, gate: Gate) -> RawLink {
    first.map_addr(|address| address | gate as usize)
}

/// Every operation is a read-modify-write that both releases and acquires. Nodes flow from the
/// producers to the shard, and the shard's raised wake time flows back (see `wake.rs`).
pub(super) struct Inbox<T>(AtomicPtr<()>, PhantomData<fn(T) -> T>);

/// What a push found.
#[derive(Clone, Copy)]
pub(super) struct Pushed {
    pub(super) gate: Gate,
    pub(super) was_empty: bool,
}

impl<T: Node> Inbox<T> {
    pub(super) fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    /// Pushes `node`, or drops it and returns `None` if the gate is past `limit`.
    ///
    /// # Safety
    /// The caller has the right to the node's link, and gives it to the inbox.
    #[inline]
    pub(super) unsafe fn push(&self, mut node: T, limit: Gate) -> Option<Pushed> {
        // Relaxed on failure: the old head is stored, but never followed.
        let update = self.0.fetch_update(AcqRel, Relaxed, |head| {
            let (first, gate) = split(head);
            // SAFETY: the caller's contract.
            unsafe { node.relink(first) };
            (gate <= limit).then(|| join(node.as_link(), gate))
        });
        let (first, gate) = split(update.ok()?);
        mem::forget(node);
        Some(Pushed { gate, was_empty: first.is_null() })
    }

    /// Takes everything, and leaves `gate`. Only under the shard's lock, which keeps the gate.
    pub(super) fn take(&self, gate: Gate) -> Batch<T> {
        let (first, old_gate) = split(self.0.swap(join(ptr::null_mut(), gate), AcqRel));
        debug_assert!(old_gate <= gate, "a gate never opens again");
        Batch(first, PhantomData)
    }
}

impl Inbox<Queued> {
    #[inline]
    pub(super) fn post(&self, notice: Queued) -> Option<Pushed> {
        // SAFETY: a `Queued` is the right to its entry's link.
        unsafe { self.push(notice, Gate::Closed) }
    }
}

/// What was taken from an inbox, newest first. Dropping a batch leaks the nodes that are left.
pub(super) struct Batch<T>(RawLink, PhantomData<T>);

// SAFETY: a batch stands for a sequence of `T`.
unsafe impl<T: Send> Send for Batch<T> {}

impl<T> Batch<T> {
    pub(super) const EMPTY: Self = Self(ptr::null_mut(), PhantomData);

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_null()
    }
}

impl<T: Node> Iterator for Batch<T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        // SAFETY: every link of a batch is null or a forgotten `T` whose link the inbox was given.
        unsafe {
            let mut node = T::from_link(self.0)?;
            self.0 = node.relink(ptr::null_mut());
            Some(node)
        }
    }
}
