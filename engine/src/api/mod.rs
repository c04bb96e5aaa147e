//! The public face: building an engine, scheduling on it, and the handles that come back.

mod build_error;
mod builder;
mod current;
mod engine;
mod global;
mod join_error;
mod repeater;
mod schedule_error;
mod scheduler;
mod stats;
mod tick;
mod timer;
mod trigger;
mod triggers;
mod unstarted;
mod virtual_engine;
mod wait;

pub use build_error::{BuildError, BuildErrorKind};
pub use builder::{Builder, Pinning};
pub use current::EnterGuard;
#[cfg(feature = "tokio")]
pub(crate) use current::set_runtime_lookup;
pub(crate) use current::with_current;
pub use engine::Engine;
pub use global::global;
pub use join_error::JoinError;
pub use schedule_error::{ScheduleError, ScheduleErrorKind};
pub use scheduler::Scheduler;
pub use stats::Stats;
pub(crate) use tick::Request;
pub use tick::Tick;
pub use timer::{CancelOnDrop, Timer, TimerHandle};
pub use trigger::{Due, Jitter, LastRun, StopOnPanic, Take, Trigger, TriggerContext, Until};
pub(crate) use trigger::{Plan, When};
pub(crate) use triggers::ON_TIME;
pub use triggers::{FixedDelay, FixedRate, MissedRuns};
pub use unstarted::Unstarted;
pub use virtual_engine::VirtualEngine;
pub use wait::wait_interrupted;
