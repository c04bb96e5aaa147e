#![doc = include_str!("tour.md")]
#![deny(unsafe_code)]
#![warn(clippy::missing_errors_doc, clippy::missing_panics_doc)]
#![cfg_attr(docsrs, feature(doc_cfg))]

// The layers, lowest first. Each imports only from those that come before it.
mod blocking;
#[allow(unsafe_code, reason = "the cycle counter and the prefetch")]
mod cpu;
#[allow(unsafe_code, reason = "system calls")]
mod os;
mod panics;
mod sync;

mod clock;

#[allow(unsafe_code, reason = "one allocation with several owners")]
mod entry;
mod wheel;

mod shard;

mod state;

mod driver;

mod pool;

mod schedule_error;
mod trigger;

mod api;
pub mod time;

#[cfg(feature = "collections")]
mod collections;
#[cfg(feature = "cron")]
mod cron;
#[cfg(feature = "jobs")]
pub mod jobs;

mod adapters;

#[cfg(test)]
mod tests;

#[cfg(feature = "quinn")]
pub use adapters::quinn;
#[cfg(feature = "tokio")]
pub use adapters::tokio;
#[cfg(feature = "tower")]
pub use adapters::tower;
pub use api::{
    BuildError, BuildErrorKind, Builder, CancelOnDrop, Driver, Engine, EnterGuard, JoinError,
    Pinning, Scheduler, Stats, Timer, TimerHandle, Unstarted, VirtualEngine, global, stats,
    wait_interrupted,
};
#[cfg(feature = "collections")]
pub use collections::{Key, TimerMap, TimerQueue, timer_map, timer_queue};
#[cfg(feature = "cron")]
pub use cron::{Cron, CronError, Dialect};
#[cfg(feature = "jobs")]
pub use jobs::{
    Job, JobError, JobErrorKind, JobFuture, JobOutcome, JobResult, JobRun, JobState, JobStatus,
    Jobs, Retry, StopJobs, UnfinishedJobs, store,
};
pub use panics::Panic;
pub use pool::unpinned;
pub use schedule_error::{ScheduleError, ScheduleErrorKind};
pub use state::interrupted;
pub use time::error::Elapsed;
pub use time::{Interval, MissedTickBehavior, Sleep, Ticks, Timeout};
pub use trigger::{
    Due, FixedDelay, FixedRate, Jitter, LastRun, MissedRuns, StopOnPanic, Take, Tick, Trigger,
    TriggerContext, Until,
};
