#![doc = include_str!("tour.md")]
#![warn(clippy::missing_errors_doc, clippy::missing_panics_doc)]
#![cfg_attr(docsrs, feature(doc_cfg))]

// The layers, lowest first. Each imports only from those above it in this list.
mod cpu;
mod os;
mod panics;
mod sync;

mod clock;

mod entry;
mod wheel;

mod shard;

mod pool;
mod simulation;

mod api;
mod futures;
pub mod time;

mod collections;
mod jobs;

#[cfg(feature = "cron")]
mod cron;
#[cfg(feature = "hyper")]
mod hyper;
#[cfg(feature = "quinn")]
pub mod quinn;
#[cfg(feature = "tokio")]
pub mod tokio;
#[cfg(feature = "tower")]
pub mod tower;

#[cfg(test)]
mod tests;

pub use api::{
    BuildError, BuildErrorKind, Builder, CancelOnDrop, Due, Engine, EnterGuard, FixedDelay,
    FixedRate, Jitter, JoinError, LastRun, MissedRuns, Pinning, ScheduleError, ScheduleErrorKind,
    Scheduler, Stats, StopOnPanic, Take, Tick, Timer, TimerHandle, Trigger, TriggerContext,
    Unstarted, Until, VirtualEngine, global, wait_interrupted,
};
pub use collections::{Key, TimerMap, TimerQueue, timer_map, timer_queue};
#[cfg(feature = "cron")]
pub use cron::{Cron, CronError, Dialect};
pub use futures::{Elapsed, Interval, IntoDeadline, MissedTickBehavior, Sleep, Ticks, Timeout};
pub use jobs::{
    Job, JobError, JobErrorKind, JobFuture, JobOutcome, JobResult, JobRun, JobState, JobStatus,
    Jobs, StopJobs, UnfinishedJobs,
};
pub use panics::Panic;
pub use pool::{interrupted, unpinned};
