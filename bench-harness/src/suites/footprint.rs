use super::bench::{Bench, as_printed};
use super::probe::{Subject, entrants};
use crate::report::{Bar, Column};

pub(super) const ALL: &[Column] = &[Column::Shardwheel, Column::Heap, Column::Tokio];
const OURS: &[Column] = &[Column::Shardwheel];

pub(super) fn run(bench: &mut Bench) {
    bench.begin_table("Footprint");
    let mut bytes = entrants(Subject::BytesPerTimer(1_000_000), ALL);
    bytes.extend(bench.jvm_entrants("bytes", &[1_000_000], as_printed));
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
