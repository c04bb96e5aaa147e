//! Drivers: what takes a shard's turns where there is no pool.
//!
//! | Module | Where the turns are taken | What is in the shards |
//! |---|---|---|
//! | [`thread`] | on one thread of ours | futures |
//! | `reactor` | in the reactor of a runtime, which `tokio` connects | futures |
//! | [`polled`] | in the user's own loop | tasks and futures |
//! | [`simulation`] | in virtual time | tasks and futures |
//! | `tokio::paused` | on the paused clock of a tokio runtime | tasks |

mod alarms;
mod announcement;
mod pacer;
mod polled;
#[cfg(feature = "tokio")]
mod reactor;
mod reminders;
pub(crate) mod simulation;
mod thread;
#[cfg(feature = "tokio")]
pub(crate) mod tokio;

pub(crate) use pacer::{Density, Pacer};
pub(crate) use polled::{OnEarlierTimer, Polled};
pub(crate) use thread::DriverThread;
