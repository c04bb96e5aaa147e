use super::bench::{Bench, Figure, rust_entrants, short};
use super::footprint::bytes_per_timer;
use crate::measure::cores;
use crate::report::Point;
use crate::workloads::steady::{self, Load};
use std::collections::BTreeSet;

fn per_pair(point: Point) -> [Figure; 2] {
    [Figure::plotted("ns per pair", point), "CPU ns per pair".into()]
}

pub(super) fn run(bench: &mut Bench) {
    bench.begin_table("Cost against live timers, one producer");
    for load in [Load::brief(1_000, 1), Load::brief(100_000, 1), Load::oldest(10_000_000, 1)] {
        let label = format!("{} live", short(load.live));
        let pairs = rust_entrants!(|C| steady::pairs::<C>(load));
        bench.compare(&label, 1, pairs, per_pair(Point::Live(load.live)));
    }
    // Below this, resident memory moves in steps that are bigger than all the timers together.
    for live in [100_000, 10_000_000] {
        let label = format!("{} live", short(live));
        bench.compare(&label, 1, bytes_per_timer(live), ["bytes per timer"]);
    }

    bench.begin_table("Cost against producers, 1,000 live");
    let doublings = (0..).map(|power| 1 << power).take_while(|&count| count <= cores().max(8));
    for producers in doublings.chain([cores()]).collect::<BTreeSet<_>>() {
        let label = format!("{producers} producer(s)");
        let pairs = rust_entrants!(|C| steady::pairs::<C>(Load::brief(1_000, producers)));
        bench.compare(&label, 1, pairs, per_pair(Point::Producers(producers)));
    }
}
