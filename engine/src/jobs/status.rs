use super::outcome::JobOutcome;
use crate::trigger::later;
use std::fmt;
use std::time::{Duration, SystemTime};

/// A job at one moment, from [`Job::status`](crate::Job::status) or [`Jobs::list`](crate::Jobs::list).
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct JobStatus {
    /// The name that it was added with.
    pub name: String,
    /// Whether its trigger starts runs. A run can be in progress in every state.
    pub state: JobState,
    /// The [text](crate::Trigger::text) of its trigger, if that has one.
    pub trigger: Option<String>,
    /// When its trigger starts the next run, on the wall clock.
    ///
    /// `None` unless the job is [active](JobState::Active). Also `None` during a run that the trigger
    /// started, because the trigger is asked again when that run ends.
    pub next_run: Option<SystemTime>,
    /// When a retry starts, or another run that is owed outside the schedule.
    pub next_retry: Option<SystemTime>,
    /// How many calls of [`run_now`](crate::Job::run_now) still wait for their run.
    pub queued_runs: u64,
    /// When the run in progress started, if there is one. In a store, that is on any replica.
    pub running_since: Option<SystemTime>,
    /// The [replica](crate::Jobs::with_replica_name) that has that run. It is `None` for a replica of
    /// 0.3, and if the store keeps no [notes](crate::store::Row::notes).
    pub running_on: Option<String>,
    /// The last run that has ended.
    pub last_run: Option<JobRun>,
    /// When the last run that succeeded ended.
    pub last_success: Option<SystemTime>,
    /// How many runs have ended, failures included. Each attempt counts as one.
    pub runs: u64,
    /// How many of them [failed](JobOutcome::is_failure). A panic of the trigger counts too.
    pub failures: u64,
    /// How many failures there have been since the last success.
    pub consecutive_failures: u64,
    /// What keeps the job from running: a panic of its trigger, a run that goes on past its time limit,
    /// or trouble with its store. It is also set until the job has first been read from its store,
    /// since the other fields are guesses then.
    pub error: Option<String>,
}

/// Whether a job's trigger starts runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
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

impl JobState {
    pub(super) fn of(is_paused: bool, is_finished: bool) -> Self {
        match (is_paused, is_finished) {
            (true, _) => Self::Paused,
            (false, true) => Self::Finished,
            (false, false) => Self::Active,
        }
    }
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
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct JobRun {
    /// The time that it was for, as [`Tick::scheduled_wall`](crate::Tick::scheduled_wall) gives it.
    pub scheduled: SystemTime,
    /// Which attempt at that time it was, from 1.
    pub attempt: u32,
    /// When its body started, on the wall clock. An async body starts at its first poll.
    pub started: SystemTime,
    /// How long after its deadline, or after the call of [`run_now`](crate::Job::run_now), it started.
    pub lateness: Duration,
    /// How long it took.
    pub duration: Duration,
    /// How it ended.
    pub outcome: JobOutcome,
}

/// What a job remembers of its runs.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Tally {
    pub(super) last_run: Option<JobRun>,
    pub(super) last_success: Option<SystemTime>,
    pub(super) runs: u64,
    pub(super) failures: u64,
    pub(super) consecutive_failures: u64,
}

impl Tally {
    /// `is_counted` says that its failure has been counted before its end.
    pub(super) fn record(&mut self, run: JobRun, is_counted: bool) {
        self.runs += 1;
        if run.outcome.is_failure() && !is_counted {
            self.count_failure();
        } else if !run.outcome.is_failure() {
            self.last_success = Some(later(run.started, run.duration));
            self.consecutive_failures = 0;
        }
        self.last_run = Some(run);
    }

    pub(super) fn count_failure(&mut self) {
        self.failures += 1;
        self.consecutive_failures += 1;
    }

    /// The status of a job with these runs behind it, and nothing ahead.
    pub(super) fn status(&self, name: &str, state: JobState) -> JobStatus {
        JobStatus {
            name: name.to_owned(),
            state,
            trigger: None,
            next_run: None,
            next_retry: None,
            queued_runs: 0,
            running_since: None,
            running_on: None,
            last_run: self.last_run.clone(),
            last_success: self.last_success,
            runs: self.runs,
            failures: self.failures,
            consecutive_failures: self.consecutive_failures,
            error: None,
        }
    }
}
