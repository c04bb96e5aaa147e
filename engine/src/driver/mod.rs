//! Drivers: what takes a shard's turns where there is no pool.
//!
//! | Module | Where the turns are taken | What is in the shards |
//! |---|---|---|
//! | [`thread`] | on one thread of ours | futures |
//! | `runtime` | in a task of a tokio runtime | futures |
//! | [`polled`] | in the user's own loop | tasks and futures |
//! | [`simulation`] | in virtual time | tasks and futures |
//! | `paused` | on the paused clock of a tokio runtime | tasks |

mod alarms;
mod announcement;
mod pacer;
#[cfg(feature = "tokio")]
pub(crate) mod paused;
#[cfg(feature = "tokio")]
mod per_runtime;
mod polled;
#[cfg(feature = "tokio")]
pub(crate) mod reactor;
#[cfg(all(feature = "tokio", target_os = "linux"))]
pub(crate) mod runtime;
pub(crate) mod simulation;
mod thread;
mod wall_check;

pub(crate) use pacer::{Density, Pacer};
pub(crate) use polled::{OnEarlierTimer, Polled};
pub(crate) use thread::DriverThread;
pub(crate) use wall_check::WallCheck;
