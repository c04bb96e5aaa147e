//! The threads: workers that own a shard each, stand-ins for stuck ones, and the watchdog.
//!
//! Nothing here knows a closure's type. [`simulation`] drives the same shards with no threads.

mod core;
mod interrupt;
mod lifecycle;
mod pace;
mod placement;
mod roster;
mod settings;
mod shift;
mod stand_in;
mod triage;
mod wall_check;
mod watchdog;
mod worker;

pub(crate) mod simulation;

pub(crate) use self::core::{Core, with_task_engine};
pub(crate) use interrupt::interrupt;
pub use interrupt::{interrupted, wait_interrupted};
pub(crate) use lifecycle::{Pool, StartError, shutdown, shutdown_now, stop};
pub(crate) use placement::Placement;
pub use placement::unpinned;
pub(crate) use settings::{AroundTask, Settings};
