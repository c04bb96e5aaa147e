use super::bench::{Bench, plot, short};
use super::footprint::bytes_entrants;
use super::throughput::pair_entrants;
use crate::measure::cores;
use crate::report::Bar;
use std::collections::BTreeSet;

const PER_PAIR: [(&str, Bar); 2] = [("ns per pair", Bar::None), ("CPU ns per pair", Bar::None)];

pub(super) fn run(bench: &mut Bench) {
    bench.begin_table("Cost against live timers, one producer");
    for live in (3..=7).map(|power| 10usize.pow(power)) {
        let label = format!("{} live", short(live));
        let rounds = bench.compare(&label, 3, pair_entrants(bench, live, 1), PER_PAIR);
        plot(&mut bench.report.against_live, live as f64, rounds.medians(0));
    }
    // Below this, resident memory moves in steps that are bigger than all the timers together.
    for live in (5..=7).map(|power| 10usize.pow(power)) {
        let label = format!("{} live", short(live));
        bench.compare(&label, 1, bytes_entrants(bench, live), [("bytes per timer", Bar::None)]);
    }

    bench.begin_table("Cost against producers, 1,000 live");
    let doublings = (0..).map(|power| 1 << power).take_while(|&count| count <= cores().max(8));
    for producers in doublings.chain([cores()]).collect::<BTreeSet<_>>() {
        let label = format!("{producers} producer(s)");
        let rounds = bench.compare(&label, 3, pair_entrants(bench, 1_000, producers), PER_PAIR);
        let rates = rounds.medians(0).into_iter().map(|(column, nanos)| (column, 1e3 / nanos));
        plot(&mut bench.report.against_producers, producers as f64, rates.collect());
    }
}
