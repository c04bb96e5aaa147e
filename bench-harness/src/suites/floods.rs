use super::bench::Bench;
use super::probe::{entrants, on_contender};
use crate::report::Column;
use crate::workloads::flood::{self, Flood};
use std::time::Duration;

const COLUMNS: &[Column] = &[Column::Shardwheel, Column::Sleep, Column::Heap, Column::Tokio];
const MIB: f64 = 1024.0 * 1024.0;

pub(super) fn run(bench: &mut Bench) {
    bench.begin_table("A probe of 1,000 timers/s beside producers that go flat out");
    for (label, flood) in [
        ("flood of 8 producers, 10-60 s", Flood::Long),
        ("flood of 8 producers, 5-80 ms", Flood::Short),
        ("flood of 8 producers that reset to earlier", Flood::Earlier),
        ("flood of 2 producers at nice 19, 2 busy threads", Flood::Starved),
    ] {
        let figures = ["p99 ms", "peak MiB", "ns per pair"];
        bench.compare(label, 1, entrants(flood, COLUMNS), figures);
    }
}

pub(super) fn answer(column: Column, flood: Flood) -> Vec<f64> {
    let outcome = on_contender!(column, |C| flood::run::<C>(flood, Duration::from_millis(1_200)));
    vec![outcome.p99_millis, outcome.peak_bytes / MIB, outcome.nanos_per_pair]
}
