//! The public API, promise by promise.
//!
//! Timing is checked in virtual time. Real threads are steered with channels, and the only real-time
//! limit is [`support::PATIENCE`], which turns a hang into a failure.

mod building;
mod capacity;
#[cfg(feature = "cron")]
mod cron_jobs;
mod driver;
mod futures;
#[cfg(feature = "hyper")]
mod hyper_server;
#[path = "../common/log.rs"]
mod log;
mod model;
mod one_shots;
mod panics;
mod repeating;
mod resolution;
mod shutdown;
mod slow_tasks;
mod starvation;
mod support;
mod threads;
mod virtual_time;
mod wall_clock;
