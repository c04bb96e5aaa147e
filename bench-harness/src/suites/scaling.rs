use super::bench::{Bench, plot, rust_entrants, short};
use super::footprint::ALL;
use super::probe::{Subject, entrants};
use crate::measure::cores;
use crate::report::Bar;
use crate::workloads::steady::{self, Load};
use std::collections::BTreeSet;

const PER_PAIR: [(&str, Bar); 2] = [("ns per pair", Bar::None), ("CPU ns per pair", Bar::None)];

pub(super) fn run(bench: &mut Bench) {
    bench.begin_table("Cost against live timers, one producer");
    for live in [1_000, 100_000, 10_000_000] {
        let label = format!("{} live", short(live));
        let pairs = rust_entrants!(|C| steady::pairs::<C>(Load::oldest(live, 1)));
        let rounds = bench.compare(&label, 1, pairs, PER_PAIR);
        plot(&mut bench.report.against_live, live as f64, rounds.medians(0));
    }
    // Below this, resident memory moves in steps that are bigger than all the timers together.
    for live in [100_000, 10_000_000] {
        let label = format!("{} live", short(live));
        let bytes = entrants(Subject::BytesPerTimer(live), ALL);
        bench.compare(&label, 1, bytes, [("bytes per timer", Bar::None)]);
    }

    bench.begin_table("Cost against producers, 1,000 live");
    let doublings = (0..).map(|power| 1 << power).take_while(|&count| count <= cores().max(8));
    for producers in doublings.chain([cores()]).collect::<BTreeSet<_>>() {
        let label = format!("{producers} producer(s)");
        let pairs = rust_entrants!(|C| steady::pairs::<C>(Load::oldest(1_000, producers)));
        let rounds = bench.compare(&label, 1, pairs, PER_PAIR);
        let rates = rounds.medians(0).into_iter().map(|(column, nanos)| (column, 1e3 / nanos));
        plot(&mut bench.report.against_producers, producers as f64, rates.collect());
    }
}
