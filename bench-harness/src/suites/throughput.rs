use super::bench::{Bench, Entrant, JVM_PEERS, RUST_PEERS, as_printed, plot, rust_entrants, short};
use crate::report::{Bar, Column};
use crate::workloads::{churn, fire};
use std::time::Duration;

const MILLION: usize = 1_000_000;

/// Everybody's wall and CPU nanoseconds per pair.
pub(super) fn pair_entrants(
    bench: &Bench,
    live: usize,
    producers: usize,
) -> Vec<Entrant<'static, 2>> {
    let load = churn::Load { live, producers, pairs: 2 * MILLION };
    let mut entrants = rust_entrants!(|C| churn::pairs::<C>(load).per(load.pairs));
    // More pairs, so that the collector's share is averaged over several collections.
    entrants.extend(bench.jvm_entrants("pairs", &[live, producers, 4 * MILLION], as_printed));
    entrants
}

pub(super) fn pairs(bench: &mut Bench) {
    bench.begin_table("Cancel the oldest timer and schedule a new one");
    for (live, producers) in [1_000, MILLION].into_iter().flat_map(|l| [1, 2, 8].map(|p| (l, p))) {
        let wall_bar = Bar::Times(if producers == 1 { 2.0 } else { 5.0 }, RUST_PEERS);
        let entrants = pair_entrants(bench, live, producers);
        let against_jvm = live == MILLION && entrants.iter().any(|e| JVM_PEERS.contains(&e.0));
        let cpu_bar = if against_jvm { Bar::Times(2.0, JVM_PEERS) } else { Bar::None };
        let label = format!("{} live, {producers} producer(s)", short(live));
        let rounds = bench.compare(&label, 9, entrants, [("ns", wall_bar), ("CPU ns", cpu_bar)]);
        if live == MILLION {
            plot(&mut bench.report.pair_cpu, producers as f64, rounds.medians(1));
        }
    }
}

pub(super) fn resets(bench: &mut Bench) {
    const COUNT: usize = 2 * MILLION;
    bench.begin_table("Reset a random timer to later");
    for (live, times) in [(1_000, 1.5), (MILLION, 1.0)] {
        let mut entrants = rust_entrants!(|C| churn::resets::<C>(live, COUNT).per(COUNT));
        entrants.extend(bench.jvm_entrants("resets", &[live, COUNT], as_printed));
        let figures = [("ns", Bar::Times(times, &[Column::Tokio])), ("CPU ns", Bar::None)];
        bench.compare(&format!("{} live", short(live)), 3, entrants, figures);
    }
}

pub(super) fn firing(bench: &mut Bench) {
    bench.begin_table("Fire 1,000,000 timers: from the first deadline to the last run");
    for (label, millis) in [("due at one instant", 0), ("spread over 100 ms", 100)] {
        let spread = Duration::from_millis(millis);
        let mut entrants = rust_entrants!(|C| fire::burst::<C>(MILLION, spread).millis());
        entrants.extend(bench.jvm_entrants("burst", &[MILLION, millis as usize], as_printed));
        let figures = [("ms", Bar::Times(4.0, &[Column::Heap])), ("CPU ms", Bar::None)];
        bench.compare(label, 3, entrants, figures);
    }
}
