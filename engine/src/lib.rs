#![doc = include_str!("tour.md")]

// The floors, lowest first. Each imports only from those above it in this list.
mod cpu;
mod os;
mod panics;
mod sync;

mod clock;

mod entry;
mod wheel;

mod shard;

mod pool;

mod api;
mod futures;

#[cfg(feature = "cron")]
mod cron;
#[cfg(feature = "hyper")]
mod hyper;

#[cfg(test)]
mod tests;

pub use api::{
    BuildError, Builder, CancelOnDrop, Due, Engine, FixedDelay, FixedRate, JoinError, LastRun,
    MissedRuns, Pinning, ScheduleError, ScheduleErrorKind, Scheduler, Stats, StopOnPanic, Tick,
    Timer, TimerHandle, Trigger, TriggerContext, Unstarted, VirtualEngine, global,
};
#[cfg(feature = "cron")]
pub use cron::{Cron, CronError};
pub use futures::{Elapsed, Interval, Sleep, Ticks, Timeout};
pub use panics::Panic;
pub use pool::{interrupted, unpinned, wait_interrupted};
