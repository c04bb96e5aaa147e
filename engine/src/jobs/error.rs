use crate::schedule_error::ScheduleErrorKind;
use std::error::Error;
use std::fmt;

/// Why a job could not be added or rescheduled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum JobErrorKind {
    /// Another job has that name.
    DuplicateName,
    /// The job is async, and its [`Jobs`](crate::Jobs) has no spawner.
    NoSpawner,
    /// The job has been removed, or the jobs or their engine have been stopped.
    Stopped,
    /// The job is for a store, and its name is over 1,024 bytes long or has a NUL in it.
    UnstorableName,
    /// The job is for a store, and its trigger has no [text](crate::Trigger::text) that other replicas
    /// can follow. The text has to be at most 4,096 bytes long and free of NUL. For `reschedule` it
    /// also has to be that of a built-in trigger, or of the one that the job was added with.
    UnstorableTrigger,
    /// The engine or the trigger refused.
    Refused(ScheduleErrorKind),
}

impl fmt::Display for JobErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::DuplicateName => "another job has that name",
            Self::NoSpawner => "an async job needs `Jobs::with_tokio` or `Jobs::with_spawner`",
            Self::Stopped => "it has been removed, or the jobs have been stopped",
            Self::UnstorableName => "a name in a store has at most 1,024 bytes, and no NUL",
            Self::UnstorableTrigger => {
                "a trigger in a store needs a `text` of at most 4,096 bytes without NUL, and only \
                 a built-in trigger can replace the one that the job was added with"
            }
            Self::Refused(kind) => return kind.fmt(f),
        })
    }
}

impl From<ScheduleErrorKind> for JobErrorKind {
    fn from(kind: ScheduleErrorKind) -> Self {
        if kind == ScheduleErrorKind::ShutDown { Self::Stopped } else { Self::Refused(kind) }
    }
}

/// A job could not be added or rescheduled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobError {
    name: String,
    kind: JobErrorKind,
}

impl JobError {
    pub(super) fn new(name: &str, kind: impl Into<JobErrorKind>) -> Self {
        Self { name: name.to_owned(), kind: kind.into() }
    }

    /// The name of the job.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The cause.
    pub fn kind(&self) -> JobErrorKind {
        self.kind
    }
}

impl fmt::Display for JobError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot schedule the job {:?}: {}", self.name, self.kind)
    }
}

impl Error for JobError {}
