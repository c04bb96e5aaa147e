use super::bench::{Bench, Entrant, JVM_PEERS, RUST_PEERS, as_printed, plot, rust_entrants, short};
use crate::contenders::{Pinned, Sleeps};
use crate::report::{Bar, Column};
use crate::workloads::steady::{self, Load};
use crate::workloads::{churn, fire};
use std::time::Duration;

const MILLION: usize = 1_000_000;

const PRODUCERS: [usize; 3] = [1, 2, 8];

/// The Rust contenders' wall and CPU nanoseconds per pair.
fn pair_entrants(load: Load) -> Vec<Entrant<'static, 2>> {
    let mut entrants = rust_entrants!(|C| steady::pairs::<C>(load));
    entrants.push(rust_entrants!(Pinned, Pinned, C, steady::pairs::<C>(load)));
    entrants
}

/// So many pairs that the collector's share is averaged over several collections.
fn jvm_pair_entrants(bench: &Bench, load: Load) -> Vec<Entrant<'static, 2>> {
    bench.jvm_entrants("pairs", &[load.live, load.producers, 4 * MILLION], as_printed)
}

fn pair_label(load: Load) -> String {
    format!("oldest of {}, {} producer(s)", short(load.live), load.producers)
}

fn wall_bar(load: Load) -> Bar {
    Bar::Times(if load.producers == 1 { 1.8 } else { 5.0 }, RUST_PEERS)
}

pub(super) fn pairs(bench: &mut Bench) {
    bench.begin_table("Cancel the oldest of 1,000 timers and schedule a new one");
    for load in PRODUCERS.map(|producers| Load::oldest(1_000, producers)) {
        let mut entrants = pair_entrants(load);
        entrants.push(rust_entrants!(Sleep, Sleeps, C, steady::pairs::<C>(load)));
        if load.producers == 1 {
            entrants.extend(jvm_pair_entrants(bench, load));
        }
        let figures = [("ns", wall_bar(load)), ("CPU ns", Bar::None)];
        bench.compare(&pair_label(load), 3, entrants, figures);
    }
}

pub(super) fn million(bench: &mut Bench) {
    bench.begin_table("Cancel the oldest of 1,000,000 timers and schedule a new one");
    for load in PRODUCERS.map(|producers| Load::oldest(MILLION, producers)) {
        let jvm = jvm_pair_entrants(bench, load);
        let cpu_bar = if jvm.is_empty() { Bar::None } else { Bar::Times(2.0, JVM_PEERS) };
        let entrants = pair_entrants(load).into_iter().chain(jvm);
        let figures = [("ns", wall_bar(load)), ("CPU ns", cpu_bar)];
        let rounds = bench.compare(&pair_label(load), 3, entrants, figures);
        plot(&mut bench.report.pair_cpu, load.producers as f64, rounds.medians(1));
    }
}

pub(super) fn resets(bench: &mut Bench) {
    const COUNT: usize = 2 * MILLION;
    bench.begin_table("Reset a random timer to later");
    for (live, times) in [(1_000, 1.5), (MILLION, 1.0)] {
        let mut entrants = rust_entrants!(|C| churn::resets::<C>(live, COUNT).per(COUNT));
        if live == MILLION {
            entrants.extend(bench.jvm_entrants("resets", &[live, COUNT], as_printed));
        }
        let figures = [("ns", Bar::Times(times, &[Column::Tokio])), ("CPU ns", Bar::None)];
        bench.compare(&format!("reset to later, {} live", short(live)), 3, entrants, figures);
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
