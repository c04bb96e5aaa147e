use crate::shard::Refusal;
use std::error::Error;
use std::fmt;
use std::sync::{Mutex, PoisonError};

/// Why a task was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ScheduleErrorKind {
    /// The engine has been shut down or dropped.
    ShutDown,
    /// As many tasks are pending as the engine's [`capacity`](crate::Builder::capacity) allows.
    Full,
    /// A repeating task was given a period or a delay of zero.
    ZeroPeriod,
    /// The trigger has no first run, like a cron expression for 30 February.
    NeverDue,
    /// A cron expression is in the system's time zone, and that cannot be read: `TZ` names an
    /// unknown zone, or `/etc/localtime` is broken.
    UnknownZone,
    /// It is the first task of [`global`](crate::global), and the system would not start the threads.
    NoThreads,
}

impl fmt::Display for ScheduleErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ShutDown => "the engine has been shut down",
            Self::Full => "the engine is at its capacity of pending tasks",
            Self::ZeroPeriod => "the period of a repeating task must not be zero",
            Self::NeverDue => "the trigger can never match",
            Self::NoThreads => "the system would not start the engine's threads",
            Self::UnknownZone => {
                "the system's time zone cannot be read: check TZ and /etc/localtime"
            }
        })
    }
}

impl From<Refusal> for ScheduleErrorKind {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Closed => Self::ShutDown,
            Refusal::Full => Self::Full,
        }
    }
}

/// A refused task, with its closure.
///
/// Java's rejection policies are one line each:
///
/// ```
/// # let engine = shardwheel::Engine::new()?;
/// # engine.shutdown();
/// # let task = || ();
/// // Caller runs.
/// engine.submit(task).map_or_else(|refused| refused.into_task()(), |timer| timer.detach());
/// // Discard.
/// engine.submit(task).map_or_else(|refused| drop(refused.into_task()), |timer| timer.detach());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct ScheduleError<F> {
    kind: ScheduleErrorKind,
    /// Never locked. It makes the error `Sync`, as `Box<dyn Error + Send + Sync>` needs.
    task: Mutex<F>,
}

impl<F> ScheduleError<F> {
    pub(crate) fn new(kind: ScheduleErrorKind, task: F) -> Self {
        Self { kind, task: Mutex::new(task) }
    }

    /// Why the task was refused.
    pub fn kind(&self) -> ScheduleErrorKind {
        self.kind
    }

    /// Gives the closure back.
    pub fn into_task(self) -> F {
        self.task.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<F> fmt::Debug for ScheduleError<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScheduleError").field("kind", &self.kind).finish_non_exhaustive()
    }
}

impl<F> fmt::Display for ScheduleError<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the task was refused: {}", self.kind)
    }
}

impl<F> Error for ScheduleError<F> {}
