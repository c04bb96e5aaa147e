//! What cron expressions mean. The jobs that run by them are in `behaviour/cron_jobs.rs`.
#![cfg(feature = "cron")]

mod dialects;
mod syntax;

use jiff::Timestamp;
use shardwheel::Cron;
use std::iter::successors;

/// The next four runs, as the table writes them.
fn runs_of(cron: &Cron, start: &str) -> String {
    let start = start.parse::<Timestamp>().unwrap().try_into().unwrap();
    let times = successors(cron.next_after(start), |&time| cron.next_after(time));
    let mut runs: Vec<_> =
        times.take(4).map(|time| Timestamp::try_from(time).unwrap().to_string()).collect();
    if runs.len() < 4 {
        runs.push("none".into());
    }
    runs.join(" ")
}
