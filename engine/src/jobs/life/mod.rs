//! A job's life as one state machine, with no thread, lock or clock of its own.
//!
//! A [`Record`] changes by an [`Operation`], by [`Record::plan`], which asks the trigger, and by
//! [`Record::claim`], which begins an attempt. Without a store these are applied at once. With one they
//! are applied to the last row that was seen, and the result is saved if that row is still the same.

mod agenda;
mod attempt;
mod operation;
mod planner;
mod record;
mod steps;
mod time;

pub(super) use agenda::{Claimant, Work};
pub(super) use attempt::{Attempt, End, Token};
pub(super) use operation::{Operation, is_same_definition};
pub(super) use planner::{NewTrigger, Planner};
pub(super) use record::{Last, Lease, Next, Record, Slot};
pub(super) use time::{Present, before, between};
