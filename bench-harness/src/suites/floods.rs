use super::bench::Bench;
use super::probe::{Subject, entrants};
use crate::report::{Bar, Column};
use crate::workloads::flood::Flood;

const COLUMNS: &[Column] = &[Column::Shardwheel, Column::Sleep, Column::Heap, Column::Tokio];

pub(super) fn run(bench: &mut Bench) {
    bench.begin_table("A probe of 1,000 timers/s beside producers that go flat out");
    for (label, flood, rounds, most_late) in [
        ("flood of 8 producers, 10-60 s", Flood::Long, 3, 5.0),
        ("flood of 8 producers, 5-80 ms", Flood::Short, 1, 5.0),
        ("flood of 8 producers that reset to earlier", Flood::Earlier, 1, 5.0),
        ("flood of 2 producers at nice 19, 2 busy threads", Flood::Starved, 3, 2.0),
    ] {
        let figures = [
            ("p99 ms", Bar::AtMost(most_late)),
            ("peak MiB", Bar::AtMost(100.0)),
            ("ns per pair", Bar::None),
        ];
        bench.compare(label, rounds, entrants(Subject::Flood(flood), COLUMNS), figures);
    }
}
