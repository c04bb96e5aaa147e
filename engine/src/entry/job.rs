//! What an entry can hold, and what it tells and hears when it runs.

use crate::clock::{Clock, Deadline, Moment, WallTime};
use crate::panics::{Panic, PanicHandler};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Once,
    Repeating,
    /// Holds only a waker.
    Alarm,
}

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
    fn lap(&mut self, fired: Fired, context: Context<'_>) -> RunResult;
}

/// How one run of a repeating task went.
pub(crate) struct RunResult {
    /// False after a panic.
    pub(crate) returned: bool,
    pub(crate) then: NextAction,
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
            Self::Again(aim) => aim.wall,
            _ => None,
        }
    }
}
