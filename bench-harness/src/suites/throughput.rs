use super::bench::{Bench, Entrant, Figure, as_printed, rust_entrants, short, with_sleep};
use crate::contenders::{Contender, OnDriver, OneWorker, Pinned};
use crate::report::Point;
use crate::workloads::steady::{self, Load};
use crate::workloads::{churn, fire};
use std::time::Duration;

const MILLION: usize = 1_000_000;
const PER_OPERATION: [&str; 2] = ["ns", "CPU ns"];

/// So many pairs that the collector's share is averaged over several collections.
fn jvm_pair_entrants(bench: &Bench, load: Load) -> Vec<Entrant<'static, 2>> {
    bench.jvm_entrants("pairs", &[load.live, load.producers, 4 * MILLION], as_printed)
}

fn pair_label(load: Load) -> String {
    format!("oldest of {}, {} producer(s)", short(load.live), load.producers)
}

pub(super) fn pairs(bench: &mut Bench) {
    bench.begin_table("Cancel the oldest of 1,000 timers and schedule a new one");
    for (load, rounds) in [(Load::brief(1_000, 1), 3), (Load::brief(1_000, 8), 1)] {
        let mut entrants = with_sleep!(|C| steady::pairs::<C>(load));
        entrants.push(rust_entrants!(Pinned, Pinned, C, steady::pairs::<C>(load)));
        entrants.push(rust_entrants!(Driver, OnDriver, C, steady::pairs::<C>(load)));
        if load.producers == 1 {
            entrants.extend(jvm_pair_entrants(bench, load));
        }
        bench.compare(&pair_label(load), rounds, entrants, PER_OPERATION);
    }
}

pub(super) fn million(bench: &mut Bench) {
    bench.begin_table("Cancel the oldest of millions of timers and schedule a new one");
    for load in [1, 8].map(|producers| Load::oldest(MILLION, producers)) {
        let mut entrants = rust_entrants!(|C| steady::pairs::<C>(load));
        entrants.extend(jvm_pair_entrants(bench, load));
        let figures = ["ns".into(), Figure::plotted("CPU ns", Point::PairCpu(load.producers))];
        bench.compare(&pair_label(load), 1, entrants, figures);
    }

    // Long enough for every contender to replace them all, and to meet its own timers again.
    let (warm_up, duration) = (Duration::from_secs(1), Duration::from_secs(2));
    let load = Load { warm_up, duration, ..Load::oldest(6 * MILLION, 1) };
    let entrants = rust_entrants!(|C| steady::pairs::<C>(load));
    bench.compare(&pair_label(load), 1, entrants, PER_OPERATION);
}

pub(super) fn resets(bench: &mut Bench) {
    const COUNT: usize = 2 * MILLION;
    bench.begin_table("Reset a random timer to later");
    for (live, rounds) in [(1_000, 3), (MILLION, 1)] {
        let mut entrants = rust_entrants!(|C| churn::resets::<C>(live, COUNT).per(COUNT));
        if live == MILLION {
            entrants.extend(bench.jvm_entrants("resets", &[live, COUNT], as_printed));
        }
        let label = format!("reset to later, {} live", short(live));
        bench.compare(&label, rounds, entrants, PER_OPERATION);
    }
}

pub(super) fn firing(bench: &mut Bench) {
    bench.begin_table("Fire 1,000,000 timers: from the first deadline to the last run");
    for (label, millis, rounds) in [("due at one instant", 0, 5), ("spread over 100 ms", 100, 3)] {
        let spread = Duration::from_millis(millis);
        let mut entrants = rust_entrants!(|C| fire::burst::<C>(MILLION, spread).millis());
        entrants.push(rust_entrants!(
            Driver,
            OnDriver,
            C,
            fire::burst::<C>(MILLION, spread).millis()
        ));
        entrants.extend(bench.jvm_entrants("burst", &[MILLION, millis as usize], as_printed));
        bench.compare(label, rounds, entrants, ["ms", "CPU ms"]);
    }

    fn per_thread<C: Contender>(gap: Duration) -> [f64; 2] {
        fire::burst_counted_per_thread::<C>(MILLION, gap).millis()
    }
    for (how, gap, rounds) in [("", 0, 5), (", set slowly and so all in one shard", 3, 1)] {
        let gap = Duration::from_micros(gap);
        let mut entrants = rust_entrants!(|C| per_thread::<C>(gap));
        entrants.push(rust_entrants!(OneWorker, OneWorker, C, per_thread::<C>(gap)));
        entrants.push(rust_entrants!(Driver, OnDriver, C, per_thread::<C>(gap)));
        let label = format!("due at one instant, counted per thread{how}");
        bench.compare(&label, rounds, entrants, ["ms", "CPU ms"]);
    }
}
