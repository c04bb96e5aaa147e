//! The state word: `deadline:54 | flags:6 | phase:4`.
//!
//! The deadline shares the word with the phase so that `reset` and firing are CASes on the same
//! word. In a second word, `reset` could return true while the old deadline fires.

use crate::clock::Moment;
use crate::sync::AtomicU64;
use std::ops::{Add, BitOr, Sub};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// Waits for its deadline or for a thread. Can be cancelled and reset.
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
/// The shard will look at the entry. Whoever sets this pushes it, so it is in the inbox only once.
pub(super) const INBOX: Flags = Flags(1 << 5);
/// The wheel, the ring or a runner has the entry.
pub(super) const SHARD: Flags = Flags(1 << 6);
/// A waker is stored, for whoever finishes the entry.
pub(super) const WAITER: Flags = Flags(1 << 7);
/// The run in progress was asked to stop.
pub(super) const INTERRUPT: Flags = Flags(1 << 8);
/// The deadline is an estimate of a wall-clock time.
pub(super) const WALL: Flags = Flags(1 << 9);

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
    pub(super) fn waiting(deadline: Moment) -> Self {
        Self(Phase::Waiting as u64).due(deadline)
    }

    #[inline]
    pub(super) fn phase(self) -> Phase {
        match self.0 & PHASE_MASK {
            0 => Phase::Waiting,
            1 => Phase::Running,
            2 => Phase::Cycling,
            3 => Phase::Moved,
            4 => Phase::Stopping,
            5 => Phase::Returned,
            6 => Phase::Panicked,
            7 => Phase::Taken,
            _ => Phase::Cancelled,
        }
    }

    #[inline]
    pub(super) fn is(self, phase: Phase) -> bool {
        self.0 & PHASE_MASK == phase as u64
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

/// The word itself.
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

    /// Reads by writing. So for any other write, either this sees it, or its thread sees all that
    /// this thread did before. Only the deadline is used, so there is nothing to acquire.
    pub(super) fn rendezvous(&self) -> State {
        State(self.0.fetch_add(0, Release))
    }

    /// Applies `change` atomically. Returns the state that it was applied to, or that it refused.
    #[inline]
    pub(super) fn update(
        &self,
        mut change: impl FnMut(State) -> Option<State>,
    ) -> Result<State, State> {
        let mut state = self.load();
        loop {
            let next = change(state).ok_or(state)?;
            match self.0.compare_exchange_weak(state.0, next.0, AcqRel, Acquire) {
                Ok(_) => return Ok(state),
                Err(actual) => state = State(actual),
            }
        }
    }

    /// Not atomic, so only for an entry that no other thread knows of yet.
    #[inline]
    pub(super) fn rewrite(&self, change: impl FnOnce(State) -> State) {
        self.0.store(change(self.peek()).0, Relaxed);
    }

    /// Clears flags that are known to be set, in one instruction. Returns the state before.
    #[inline]
    pub(super) fn clear(&self, flags: Flags) -> State {
        State(self.0.fetch_sub(flags.0, AcqRel))
    }
}
