//! Scenarios on real tokio runtimes. Each runs three ways: on tokio's own timer as the control, by
//! import, and after `drive()`. And each way runs on one thread and on several workers.
#![cfg(feature = "tokio")]

mod blocked_workers;
mod budget;
mod lifecycle;
mod replies;
mod saturation;
#[cfg(target_os = "linux")]
mod stops;
mod ways;

#[path = "../common/apart.rs"]
mod apart;

use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}
