//! Measurements that need a process of their own.

use super::bench::{Entrant, as_printed, entrant};
use crate::contenders::{Contender, LockedHeap, Sleeps, Tokio};
use crate::report::Column;
use crate::workloads::flood::{self, Flood};
use crate::workloads::footprint;
use serde::{Deserialize, Serialize};
use shardwheel::Engine;
use std::process::{Command, Stdio};
use std::time::Duration;

const PAIRS: usize = 10_000_000;
const WATCH: Duration = Duration::from_secs(2);
const KIB: f64 = 1024.0;

/// A measurement that the harness runs in a fresh copy of itself.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Probe(Column, Subject);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Subject {
    BytesPerTimer(usize),
    Growth,
    GrowthWhileBlocked,
    IdleWakeups,
    Flood(Flood),
}

impl Probe {
    /// Measures in this process.
    pub fn run(self) -> Vec<f64> {
        match self.0 {
            Column::Shardwheel => self.run_on::<Engine>(),
            Column::Sleep => self.run_on::<Sleeps>(),
            Column::Heap => self.run_on::<LockedHeap>(),
            Column::Tokio => self.run_on::<Tokio>(),
            column => panic!("there is no probe for {column}"),
        }
    }

    fn run_on<C: Contender>(self) -> Vec<f64> {
        match self.1 {
            Subject::BytesPerTimer(live) => vec![footprint::bytes_per_timer::<C>(live)],
            Subject::Growth => vec![footprint::growth(&C::start(), PAIRS) / KIB],
            Subject::GrowthWhileBlocked => vec![footprint::growth_while_blocked(PAIRS) / KIB],
            Subject::IdleWakeups => vec![footprint::idle_wakeups::<C>(WATCH)],
            Subject::Flood(flood) => {
                let outcome = flood::run::<C>(flood, WATCH);
                vec![outcome.p99_millis, outcome.peak_bytes / KIB / KIB, outcome.nanos_per_pair]
            }
        }
    }

    fn run_apart<const N: usize>(self) -> [f64; N] {
        let mut command = Command::new(std::env::current_exe().expect("this program's path"));
        figures_of(command.arg("--probe").arg(serde_json::to_string(&self).expect("plain data")))
    }
}

/// Runs a program that prints its figures as a JSON array.
pub(super) fn figures_of<const N: usize>(command: &mut Command) -> [f64; N] {
    let output = command.stderr(Stdio::inherit()).output().expect("start a probe");
    assert!(output.status.success(), "{command:?} failed: {}", output.status);
    as_printed(serde_json::from_slice(&output.stdout).expect("the probe's figures"))
}

pub(super) fn entrants<const N: usize>(
    subject: Subject,
    columns: &[Column],
) -> Vec<Entrant<'static, N>> {
    let enter = |&column| entrant(column, move || Probe(column, subject).run_apart());
    columns.iter().map(enter).collect()
}
