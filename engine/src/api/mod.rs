//! The public face: building an engine, scheduling on it, and the handles that come back.

mod build_error;
mod builder;
mod current;
mod driver;
mod early_handle;
mod engine;
mod global;
mod global_threads;
mod join_error;
mod repeater;
mod scheduler;
pub mod stats;
mod timer;
mod unstarted;
mod virtual_engine;
mod wait;

pub use build_error::{BuildError, BuildErrorKind};
pub use builder::{Builder, Pinning};
pub use current::EnterGuard;
pub(crate) use current::{now, now_in_runtime, with_current_as_known};
pub use driver::Driver;
pub use engine::Engine;
pub use global::global;
#[cfg(feature = "tokio")]
pub(crate) use global::runtime_shards;
pub use join_error::JoinError;
pub use scheduler::Scheduler;
pub use stats::Stats;
pub use timer::{CancelOnDrop, Timer, TimerHandle};
pub use unstarted::Unstarted;
pub use virtual_engine::VirtualEngine;
pub use wait::wait_interrupted;
