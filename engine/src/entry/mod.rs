//! One timer's life, in one allocation.
//!
//! # Who keeps an entry alive
//!
//! | Owner | Mark | What it is |
//! |---|---|---|
//! | [`Joiner`] or [`Alarm`] | `HANDLE` bit | the user's `Timer` or `Sleep` |
//! | [`Queued`] | `INBOX` bit | in an inbox, or on its way there |
//! | [`Held`] | `SHARD` bit | in the wheel, in the ring, or being run |
//! | [`Shared`] | one of `refs` | a `TimerHandle`, or the engine for a moment |
//!
//! The three bits together count as one of `refs`. Whoever lets go last frees the entry, and that
//! runs no user code: closure, result and waker are gone by then.
//!
//! # Who may touch what
//!
//! - The state word: anybody, atomically. Every race is settled by one CAS on it.
//! - The link: the [`Queued`].
//! - The place: whoever holds the claim of the entry's shard.
//! - The closure: whoever moved the phase away from `Waiting`, to run it or to drop it.
//! - The result: the handle, or the runner if the handle is gone when the run ends.
//! - The waker: see [`waiter`].

mod alarm;
mod control;
mod job;
mod join;
mod layout;
mod owners;
mod run;
mod state;
mod task;
mod waiter;

pub(crate) use alarm::Alarm;
pub(crate) use control::{Cancellation, Reset, Salvaged};
pub(crate) use job::{Context, Fired, Kind, NextAction, Repeat, RunResult};
pub(crate) use join::{Joiner, Outcome};
pub(crate) use layout::{Entry, Home};
pub(crate) use owners::{Arrival, Held, Link, Queued, Shared};
pub(crate) use run::{Conclusion, Host, Requeue, Start};
pub(crate) use task::Unsent;
