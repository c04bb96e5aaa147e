//! One timer's life, in one allocation.
//!
//! An *entry* is a task or an alarm. A new entry waits in a *cell* of its thread's segment, until a shard
//! *sorts* it into a timing wheel. A *notice* is a sorted entry that has been pushed onto its shard's
//! inbox, to say that it has changed. Read [`state`] first, and then [`cells`].
//!
//! # Who keeps an entry alive
//!
//! | Owner | Mark | What it is |
//! |---|---|---|
//! | [`Joiner`] or [`Alarm`] | `HANDLE` bit | the user's `Timer` or `Sleep` |
//! | [`Queued`] | `INBOX` bit | in an inbox, or on its way there |
//! | [`Unsorted`] or [`Held`] | `SHARD` bit | in a cell, in a wheel, due, or being run |
//! | [`Reference`] | one of `refs` | a `TimerHandle`, or the engine for a moment |
//!
//! The three bits together count as one of `refs`. Whoever lets go last frees the entry. Freeing runs
//! no user code, because the closure, the result and the waker are gone by then.
//!
//! # Who may touch what
//!
//! - The state word: anybody, atomically. Every race is settled by one CAS on this word.
//! - The link and the place of an unsorted entry: whoever ends the phase `Unsorted`. See [`cells`].
//! - The link of any other entry: the [`Queued`].
//! - The place of any other entry: whoever holds the lock of the entry's shard. A [`Detached`] entry is in
//!   no shard, and its place is its owner's.
//! - The closure: whoever ended the entry's wait, to run it or to drop it.
//! - The result: the handle, or the runner if the handle is gone when the run ends.
//! - The waker: see [`waiter`].

mod alarm;
mod body;
mod cells;
mod control;
mod join;
mod layout;
mod owners;
mod run;
mod state;
mod task;
mod waiter;

pub(crate) use alarm::{Alarm, AlarmStatus, Firing};
pub(crate) use body::{
    Basis, Deadline, EntryType, Kind, NextAction, Ran, Repeat, RunContext, RunResult,
};
pub(crate) use cells::{CELLS, Cells, Detached, Unsorted};
pub(crate) use control::{Cancellation, Reset, Salvaged};
pub(crate) use join::{Joiner, Outcome};
pub(crate) use layout::{Entry, Home, Sequence};
pub(crate) use owners::{Found, Held, Node, Queued, RawLink, Reference};
pub(crate) use run::{Conclusion, Host, RepeatingRun, Requeue, StartOutcome};
pub(crate) use task::{Timing, Unconfirmed};
