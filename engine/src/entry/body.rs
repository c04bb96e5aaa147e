//! What an entry can hold, and what it tells and hears when it runs.

use crate::clock::{Clock, Moment};
use crate::panics::{Panic, PanicHandler};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryType {
    Once,
    Repeating,
    /// Holds only a waker.
    Alarm,
}

/// The type of a task's closure. The pool expects tasks of one kind to be alike in speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind(pub(crate) usize);

#[derive(Clone, Copy)]
pub(crate) struct RunContext<'a> {
    pub(crate) clock: &'a Clock,
    pub(crate) panics: &'a PanicHandler,
}

/// What a deadline was estimated from. Only the [`Host`](super::Host) knows what the number means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Basis(pub(crate) u64);

/// When a task is due. With a `basis`, `at` is only an estimate, which the host may revise.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline {
    pub(crate) at: Moment,
    pub(crate) basis: Option<Basis>,
}

impl From<Moment> for Deadline {
    #[inline]
    fn from(at: Moment) -> Self {
        Self { at, basis: None }
    }
}

/// The body of a repeating task.
pub(crate) trait Repeat: Send + 'static {
    /// Runs once, for `deadline`. After a `reset`, `deadline` is not the one which the task asked for.
    /// A panic that escapes counts as [`NextAction::Fail`].
    fn run(&mut self, deadline: Deadline, context: RunContext<'_>) -> RunResult;
}

/// How one run of a repeating task went.
pub(crate) struct RunResult {
    pub(crate) ran: Ran,
    pub(crate) next: NextAction,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ran {
    Returned,
    Panicked,
    /// The estimated deadline has turned out to be too early, so no user code was run.
    NotYet,
}

pub(crate) enum NextAction {
    Again(Deadline),
    /// The trigger has no more runs. A `reset` during this run still gets its own.
    Exhausted,
    Stop,
    Fail(Panic),
}
