use super::bench::{Bench, Entrant, as_printed, entrant};
use crate::contenders::{Contender, LockedHeap, Tokio};
use crate::report::{Bar, Column};
use crate::workloads::footprint;
use serde::{Deserialize, Serialize};
use shardwheel::Engine;
use std::process::{Command, Stdio};
use std::time::Duration;

const PAIRS: usize = 10_000_000;
const KIB: f64 = 1024.0;

/// A measurement that the harness runs in a fresh copy of itself.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Probe(Column, Subject);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Subject {
    BytesPerTimer(usize),
    Growth,
    GrowthWhileBlocked,
    IdleWakeups,
}

impl Probe {
    /// Measures in this process.
    pub fn run(self) -> f64 {
        match self.0 {
            Column::Heap => self.run_on::<LockedHeap>(),
            Column::Tokio => self.run_on::<Tokio>(),
            _ => self.run_on::<Engine>(),
        }
    }

    fn run_on<C: Contender>(self) -> f64 {
        match self.1 {
            Subject::BytesPerTimer(live) => footprint::bytes_per_timer::<C>(live),
            Subject::Growth => footprint::growth(&C::start(), PAIRS) / KIB,
            Subject::GrowthWhileBlocked => footprint::growth_while_blocked(PAIRS) / KIB,
            Subject::IdleWakeups => footprint::idle_wakeups::<C>(Duration::from_secs(2)),
        }
    }

    fn run_apart(self) -> f64 {
        let mut command = Command::new(std::env::current_exe().expect("this program's path"));
        command.arg("--probe").arg(serde_json::to_string(&self).expect("plain data"));
        let output = command.stderr(Stdio::inherit()).output().expect("start a probe");
        serde_json::from_slice(&output.stdout).expect("the probe's figure")
    }
}

fn entrants(subject: Subject, columns: &[Column]) -> Vec<Entrant<'static, 1>> {
    columns
        .iter()
        .map(|&column| entrant(column, move || [Probe(column, subject).run_apart()]))
        .collect()
}

const ALL: &[Column] = &[Column::Shardwheel, Column::Heap, Column::Tokio];
const OURS: &[Column] = &[Column::Shardwheel];

pub(super) fn bytes_entrants(bench: &Bench, live: usize) -> Vec<Entrant<'static, 1>> {
    let mut entrants = entrants(Subject::BytesPerTimer(live), ALL);
    entrants.extend(bench.jvm_entrants("bytes", &[live], as_printed));
    entrants
}

pub(super) fn run(bench: &mut Bench) {
    bench.begin_table("Footprint");
    let bytes = bytes_entrants(bench, 1_000_000);
    bench.compare("1M pending", 1, bytes, [("bytes per timer", Bar::AtMost(80.0))]);

    // Flat: a leak of a single byte per pair would be ten times this.
    let flat = [("growth in KiB", Bar::AtMost(1024.0))];
    bench.compare("10M pairs", 1, entrants(Subject::Growth, OURS), flat);
    bench.compare(
        "10M pairs, workers blocked",
        1,
        entrants(Subject::GrowthWhileBlocked, OURS),
        flat,
    );

    let quiet = [("wake-ups/s", Bar::AtMost(1.0))];
    bench.compare("idle with one far timer", 1, entrants(Subject::IdleWakeups, OURS), quiet);
}
