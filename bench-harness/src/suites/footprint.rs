use super::bench::{Bench, Entrant, as_printed};
use super::probe::{self, on_contender};
use crate::contenders::Contender;
use crate::report::Column;
use crate::workloads::footprint;
use serde::{Deserialize, Serialize};
use std::time::Duration;

const ALL: &[Column] = &[Column::Shardwheel, Column::Heap, Column::Tokio];
const OURS: &[Column] = &[Column::Shardwheel];
const PAIRS: usize = 10_000_000;
const KIB: f64 = 1024.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Subject {
    BytesPerTimer(usize),
    Growth,
    GrowthWhileBlocked,
    IdleWakeups,
}

pub(super) fn bytes_per_timer(live: usize) -> Vec<Entrant<'static, 1>> {
    probe::entrants(Subject::BytesPerTimer(live), ALL)
}

pub(super) fn run(bench: &mut Bench) {
    bench.begin_table("Footprint");
    let mut bytes = bytes_per_timer(1_000_000);
    bytes.extend(bench.jvm_entrants("bytes", &[1_000_000], as_printed));
    bench.compare("1M pending", 1, bytes, ["bytes per timer"]);

    for (label, subject, figure) in [
        ("10M pairs", Subject::Growth, "growth in KiB"),
        ("10M pairs, workers blocked", Subject::GrowthWhileBlocked, "growth in KiB"),
        ("idle with one far timer", Subject::IdleWakeups, "wake-ups/s"),
    ] {
        let entrants = probe::entrants(subject, OURS);
        bench.compare(label, 1, entrants, [figure]);
    }
}

pub(super) fn answer(column: Column, subject: Subject) -> Vec<f64> {
    vec![on_contender!(column, |C| match subject {
        Subject::BytesPerTimer(live) => footprint::bytes_per_timer::<C>(live),
        Subject::Growth => footprint::growth(&<C as Contender>::start(), PAIRS) / KIB,
        Subject::GrowthWhileBlocked => footprint::growth_while_blocked(PAIRS) / KIB,
        Subject::IdleWakeups => footprint::idle_wakeups::<C>(Duration::from_secs(2)),
    })]
}
