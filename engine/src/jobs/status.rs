use super::outcome::JobOutcome;
use std::fmt;
use std::time::{Duration, SystemTime};

/// A job at one moment, from [`Job::status`](crate::Job::status) or [`Jobs::list`](crate::Jobs::list).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct JobStatus {
    /// The name that it was added with.
    pub name: String,
    /// Whether its trigger starts runs. A run can be in progress in every state.
    pub state: JobState,
    /// When its trigger starts the next run, on the wall clock.
    ///
    /// `None` unless the job is [active](JobState::Active). Also `None` during a run that the trigger
    /// started, because the trigger is asked again when that run ends.
    pub next_run: Option<SystemTime>,
    /// When the run in progress started, if there is one.
    pub running_since: Option<SystemTime>,
    /// The last run that has ended.
    pub last_run: Option<JobRun>,
    /// How many runs have ended, failures included.
    pub runs: u64,
    /// How many of them [failed](JobOutcome::is_failure).
    pub failures: u64,
}

/// Whether a job's trigger starts runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum JobState {
    /// It does.
    Active,
    /// Not until [`resume`](crate::Job::resume).
    Paused,
    /// The trigger has no more runs, or the body called [`Tick::stop`](crate::Tick::stop).
    /// [`run_now`](crate::Job::run_now) and [`reschedule`](crate::Job::reschedule) still work.
    Finished,
    /// The job has been removed, or the jobs or their engine have been stopped. This is final.
    Stopped,
}

impl fmt::Display for JobState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Active => "active",
            Self::Paused => "paused",
            Self::Finished => "finished",
            Self::Stopped => "stopped",
        })
    }
}

/// A run of a job that has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct JobRun {
    /// When it started, on the wall clock. An async run starts when it is handed to the spawner.
    pub started: SystemTime,
    /// How long after its deadline, or after the call of [`run_now`](crate::Job::run_now), it started.
    pub lateness: Duration,
    /// How long it took.
    pub duration: Duration,
    /// How it ended.
    pub outcome: JobOutcome,
}
