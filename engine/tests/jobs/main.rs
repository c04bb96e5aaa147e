//! Named jobs, and the triggers that wrap another.
//!
//! Timing is checked in virtual time. Real threads are steered with channels, and the only real-time
//! limit is [`support::PATIENCE`], which turns a hang into a failure.

mod asynchronous;
mod combinators;
#[cfg(feature = "cron")]
mod cron;
mod limits;
#[path = "../common/log.rs"]
mod log;
mod model;
mod operations;
mod options;
mod retries;
#[cfg(feature = "tracing")]
mod spans;
mod status;
mod stopping;
mod support;
mod threads;
