//! The state word: `deadline:54 | flags:6 | phase:4`.
//!
//! The deadline shares the word with the phase so that `reset` and firing are CASes on the same
//! word. If the deadline were in a second word, `reset` could return true while the old deadline fires.
//!
//! # Which flags go together
//!
//! - An `Unsorted` entry has `SHARD`, which stands for its cell, and never `INBOX`.
//! - A `Waiting` entry has `SHARD`, `INBOX` or both. With neither, nobody would ever run it. So a
//!   thread whose notice a sealed shard refuses goes on to cancel the entry.
//! - An entry in a run has `SHARD`, which stands for the thread that runs it.
//! - `INTERRUPT` is only set once a run has started.
//! - `HANDLE`, `WAITER` and `ESTIMATE` are independent of the phase.
//!
//! [`State::is_valid`] checks these on every CAS in a debug build.

use crate::clock::Moment;
use crate::sync::AtomicU64;
use std::ops::{Add, BitOr, Sub};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// Waits in a cell of a segment, where no shard has looked at it yet.
    Unsorted,
    /// Waits anywhere else: for its deadline, or for a thread.
    Waiting,
    /// Past the point of no return: a one-shot has started, or a repeating task is ending.
    Running,
    /// A repeating task is in a run.
    Cycling,
    /// `Cycling`, and reset meanwhile: the deadline is that of the next run.
    Moved,
    /// `Cycling`, and cancelled meanwhile: the runner drops the closure.
    Stopping,
    /// Finished, with the result in place. For an alarm: fired.
    Returned,
    /// Finished, with the panic in place.
    Panicked,
    /// Finished, and the result or panic is gone.
    Taken,
    /// Finished without a result.
    Cancelled,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Flags(u64);

/// The `Timer` or `Sleep` exists.
pub(super) const HANDLE: Flags = Flags(1 << 4);
/// The shard will look at the entry. Only the thread that sets this flag pushes the entry, which guards
/// against one link being in an inbox twice.
pub(super) const INBOX: Flags = Flags(1 << 5);
/// A cell, a wheel, a queue of due tasks or a running thread has the entry.
pub(super) const SHARD: Flags = Flags(1 << 6);
/// A waker is stored, for whoever finishes the entry.
pub(super) const WAITER: Flags = Flags(1 << 7);
/// The run in progress was asked to stop.
pub(super) const INTERRUPT: Flags = Flags(1 << 8);
/// The deadline has a [`Basis`](super::Basis), and may be revised. A `reset` clears this flag in the
/// CAS that moves the deadline, so no revision overwrites the user's own choice.
pub(super) const ESTIMATE: Flags = Flags(1 << 9);

const OWNERS: u64 = HANDLE.0 | INBOX.0 | SHARD.0;
const PHASE_MASK: u64 = 0b1111;
const DEADLINE_SHIFT: u32 = u64::BITS - Moment::BITS;

impl BitOr for Flags {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// One value of the state word. `+` sets flags and `-` clears them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct State(u64);

impl State {
    #[inline]
    pub(super) fn unsorted(deadline: Moment) -> Self {
        Self(Phase::Unsorted as u64).due(deadline) + SHARD
    }

    #[inline]
    pub(super) fn phase(self) -> Phase {
        match self.0 & PHASE_MASK {
            0 => Phase::Unsorted,
            1 => Phase::Waiting,
            2 => Phase::Running,
            3 => Phase::Cycling,
            4 => Phase::Moved,
            5 => Phase::Stopping,
            6 => Phase::Returned,
            7 => Phase::Panicked,
            8 => Phase::Taken,
            _ => Phase::Cancelled,
        }
    }

    #[inline]
    pub(super) fn is(self, phase: Phase) -> bool {
        self.0 & PHASE_MASK == phase as u64
    }

    /// Whether the entry can be cancelled outright, wherever it waits.
    #[inline]
    pub(super) fn is_pending(self) -> bool {
        self.0 & PHASE_MASK <= Phase::Waiting as u64
    }

    #[inline]
    pub(super) fn is_finished(self) -> bool {
        self.0 & PHASE_MASK >= Phase::Returned as u64
    }

    #[inline]
    pub(super) fn has_output(self) -> bool {
        self.is(Phase::Returned) || self.is(Phase::Panicked)
    }

    #[inline]
    pub(super) fn has(self, flag: Flags) -> bool {
        self.0 & flag.0 != 0
    }

    #[inline]
    pub(super) fn owners(self) -> Flags {
        Flags(self.0 & OWNERS)
    }

    #[inline]
    pub(super) fn deadline(self) -> Moment {
        Moment::from_micros(self.0 >> DEADLINE_SHIFT)
    }

    #[inline]
    pub(super) fn to(self, phase: Phase) -> Self {
        Self(self.0 & !PHASE_MASK | phase as u64)
    }

    #[inline]
    pub(super) fn due(self, deadline: Moment) -> Self {
        Self(self.0 & ((1 << DEADLINE_SHIFT) - 1) | deadline.micros() << DEADLINE_SHIFT)
    }

    #[inline]
    pub(super) fn with(self, flag: Flags, set: bool) -> Self {
        if set { self + flag } else { self - flag }
    }

    fn is_valid(self) -> bool {
        match self.phase() {
            Phase::Unsorted => self.has(SHARD) && !self.has(INBOX | INTERRUPT),
            Phase::Waiting => self.has(SHARD | INBOX),
            _ => self.is_finished() || self.has(SHARD),
        }
    }
}

impl Add<Flags> for State {
    type Output = Self;

    #[inline]
    #[expect(clippy::suspicious_arithmetic_impl, reason = "adds members to a set")]
    fn add(self, flags: Flags) -> Self {
        Self(self.0 | flags.0)
    }
}

impl Sub<Flags> for State {
    type Output = Self;

    #[inline]
    fn sub(self, flags: Flags) -> Self {
        Self(self.0 & !flags.0)
    }
}

/// The state word.
///
/// Each write hands something over (the closure, the result, the waker, the link or the memory) and
/// each read may be the one that receives it. So writes release and reads acquire, throughout.
pub(super) struct AtomicState(AtomicU64);

impl AtomicState {
    #[inline]
    pub(super) fn new(state: State) -> Self {
        Self(AtomicU64::new(state.0))
    }

    #[inline]
    pub(super) fn load(&self) -> State {
        State(self.0.load(Acquire))
    }

    /// For a hint that a later CAS confirms, so it needs no ordering.
    #[inline]
    pub(super) fn peek(&self) -> State {
        State(self.0.load(Relaxed))
    }

    /// Reads by writing, which orders this call against every other write: either the call sees that
    /// write, or the writer sees all that this thread did before. Only the deadline is used, so there is nothing to acquire.
    pub(super) fn rendezvous(&self) -> State {
        State(self.0.fetch_add(0, Release))
    }

    /// Applies `change` atomically. Returns the old state, as an error if `change` has refused it.
    #[inline]
    pub(super) fn update(
        &self,
        mut change: impl FnMut(State) -> Option<State>,
    ) -> Result<State, State> {
        let mut state = self.load();
        loop {
            let next = change(state).ok_or(state)?;
            debug_assert!(
                next.is_valid(),
                "{:?} with the flags {:#b}",
                next.phase(),
                next.0 as u16
            );
            match self.0.compare_exchange_weak(state.0, next.0, AcqRel, Acquire) {
                Ok(_) => return Ok(state),
                Err(actual) => state = State(actual),
            }
        }
    }

    /// Clears flags that are known to be set, in one instruction. Returns the state before.
    #[inline]
    pub(super) fn clear(&self, flags: Flags) -> State {
        State(self.0.fetch_sub(flags.0, AcqRel))
    }
}
