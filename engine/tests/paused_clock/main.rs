//! tokio's paused clock, held against what tokio does alone.
#![cfg(feature = "tokio")]

#[cfg(feature = "test-util")]
mod drop_in;
mod programs;
mod same_source;
mod tasks;

use std::time::{Duration, UNIX_EPOCH};

const HOUR: Duration = Duration::from_secs(3600);

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Runs a test on a paused runtime that we have no part in.
fn alone<T>(test: impl Future<Output = T>) -> T {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_time().start_paused(true).build().unwrap().block_on(test)
}

/// Runs a test on a paused runtime whose clock we follow.
fn following<T>(test: impl Future<Output = T>) -> T {
    alone(async {
        let _clock = shardwheel::tokio::follow_clock(UNIX_EPOCH);
        test.await
    })
}
