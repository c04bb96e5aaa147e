//! What an entry can hold, and what it tells and hears when it runs.

use crate::clock::{Clock, Deadline, Moment, WallTime};
use crate::panics::{Panic, PanicHandler};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryType {
    Once,
    Repeating,
    /// Holds only a waker.
    Alarm,
}

/// The type of a task's closure. The pool expects tasks of one kind to be alike in speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Kind(pub(crate) usize);

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) clock: &'a Clock,
    pub(crate) panics: &'a PanicHandler,
}

/// The deadline that a run started for. After a `reset` it is not the one that the task asked for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fired {
    pub(crate) deadline: Moment,
    pub(crate) by_wall_clock: bool,
}

/// The body of a repeating task.
pub(crate) trait Repeat: Send + 'static {
    /// Runs once. A panic that escapes counts as [`NextAction::Fail`].
    fn run(&mut self, fired: Fired, context: Context<'_>) -> RunResult;

    /// Called in place of a run if the wall clock has been put back, and shows too early a time.
    fn revise(&mut self, context: Context<'_>) -> NextAction;
}

/// How one run of a repeating task went.
pub(crate) struct RunResult {
    /// False after a panic.
    pub(crate) returned: bool,
    pub(crate) next: NextAction,
}

pub(crate) enum NextAction {
    Again(Deadline),
    /// The trigger has no more runs. A `reset` during this one still gets its run.
    Exhausted,
    Stop,
    Fail(Panic),
}

impl NextAction {
    pub(super) fn wall_target(&self) -> Option<WallTime> {
        match self {
            Self::Again(deadline) => deadline.wall,
            _ => None,
        }
    }
}
