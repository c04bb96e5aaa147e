//! The way into a shard: an intrusive list that producers push onto and the shard takes whole.
//!
//! Shutdown is a tag on the list's head, so the push itself decides whether a task is accepted. With
//! a separate flag, a task could be accepted after the shard had looked for the last time.

use crate::entry::{Link, Queued};
use crate::sync::{AtomicPtr, Backoff};
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::{mem, ptr};

/// What an inbox still takes. It only ever moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gate {
    Open,
    /// No new tasks. Alarms, and news of tasks that were accepted, still pass.
    Closed,
    /// Nothing: nobody will look again.
    Sealed,
}

const GATE_MASK: usize = 0b11;

fn split(head: Link) -> (Link, Gate) {
    let gate = match head.addr() & GATE_MASK {
        0 => Gate::Open,
        1 => Gate::Closed,
        _ => Gate::Sealed,
    };
    (head.map_addr(|address| address & !GATE_MASK), gate)
}

fn join(first: Link, gate: Gate) -> Link {
    first.map_addr(|address| address | gate as usize)
}

/// Every operation is a read-modify-write that both releases and acquires. Entries flow from
/// producers to the shard, and the shard's raised wake time flows back (see `wake.rs`).
pub(super) struct Inbox(AtomicPtr<()>);

impl Inbox {
    pub(super) fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// Pushes `entry` unless the gate is past `limit`. Returns the gate that it passed.
    #[inline]
    pub(super) fn push(&self, mut entry: Queued, limit: Gate) -> Result<Gate, Queued> {
        let backoff = Backoff::new();
        // Relaxed, here and on failure: the old head is stored, never followed.
        let mut head = self.0.load(Relaxed);
        loop {
            let (first, gate) = split(head);
            if gate > limit {
                return Err(entry);
            }
            entry.relink(first);
            match self.0.compare_exchange_weak(head, join(entry.as_link(), gate), AcqRel, Relaxed) {
                Ok(_) => {
                    mem::forget(entry);
                    return Ok(gate);
                }
                Err(actual) => head = actual,
            }
            backoff.spin();
        }
    }

    /// Whether it is open and empty. Relaxed: all that is relied on is that a thread sees its own pushes.
    #[inline]
    pub(super) fn is_clear(&self) -> bool {
        self.0.load(Relaxed).is_null()
    }

    /// Takes everything, newest first, and leaves `gate`. Only for the holder of the claim.
    #[inline]
    fn take(&self, gate: Gate) -> Stack {
        Stack(split(self.0.swap(join(ptr::null_mut(), gate), AcqRel)).0)
    }
}

/// A list that owns its entries.
struct Stack(Link);

// SAFETY: it stands for a sequence of `Queued`, which are `Send`.
unsafe impl Send for Stack {}

impl Stack {
    const EMPTY: Self = Self(ptr::null_mut());

    #[inline]
    fn push(&mut self, mut entry: Queued) {
        entry.relink(self.0);
        self.0 = entry.as_link();
        mem::forget(entry);
    }

    #[inline]
    fn pop(&mut self) -> Option<Queued> {
        // SAFETY: every link in a stack is null or a forgotten `Queued`, and this removes it.
        let mut entry = unsafe { Queued::from_link(self.0) }?;
        self.0 = entry.relink(ptr::null_mut());
        Some(entry)
    }
}

/// Whether a call got to the end of the inbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Drained {
    Fully,
    Partly,
}

/// The shard's end of the inbox: hands out entries oldest first, in slices of bounded work.
pub(super) struct Intake {
    gate: Gate,
    newest_first: Stack,
    oldest_first: Stack,
}

impl Intake {
    pub(super) fn new() -> Self {
        Self { gate: Gate::Open, newest_first: Stack::EMPTY, oldest_first: Stack::EMPTY }
    }

    #[inline]
    pub(super) fn is_open_and_empty(&self) -> bool {
        self.gate == Gate::Open && self.newest_first.0.is_null() && self.oldest_first.0.is_null()
    }

    /// Takes effect with the next drain that reaches the inbox.
    pub(super) fn lower_gate(&mut self, gate: Gate) {
        self.gate = self.gate.max(gate);
    }

    /// Finishes what the last call left, and then takes the inbox once. An entry costs two steps.
    #[inline]
    pub(super) fn drain(
        &mut self,
        inbox: &Inbox,
        mut steps: usize,
        mut each: impl FnMut(Queued),
    ) -> Drained {
        let mut taken = false;
        while steps > 0 {
            steps -= 1;
            if let Some(entry) = self.newest_first.pop() {
                self.oldest_first.push(entry);
            } else if let Some(entry) = self.oldest_first.pop() {
                each(entry);
            } else if mem::replace(&mut taken, true) {
                return Drained::Fully;
            } else {
                self.newest_first = inbox.take(self.gate);
            }
        }
        Drained::Partly
    }
}
