//! Jobs in a store, on a real SQLite file and a real PostgreSQL server.
//!
//! A database keeps real time, so these tests do too. They wait for events, and never assert that
//! something was quick.
#![cfg(unix)]

mod database;
mod faults;
mod interruptions;
mod on_postgres;
mod operators;
mod processes;
mod replica;
mod schedules;
mod server;
mod sharing;
mod tables;
mod troubles;
mod upgrade;

use std::thread;
use std::time::{Duration, Instant};

/// Turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(90);
/// Short, yet longer than a loaded machine keeps a thread waiting.
const LEASE: Duration = Duration::from_secs(3);
const HOUR: Duration = Duration::from_secs(3600);

const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never came true");
        thread::sleep(millis(20));
    }
}
