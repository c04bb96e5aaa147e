use super::bench::{Bench, Entrant, RUST_PEERS, TOKIO, entrant, plot, rust_entrants, short};
use crate::contenders::{Coarse, Contender, SlackOnlyHeap, Sleeps, Tokio};
use crate::measure::cores;
use crate::report::{Bar, Column};
use crate::workloads::lateness::{self, Load, Outcome, beside_busy_cores};
use crate::workloads::{churn, fire, histogram, micros_at};
use shardwheel::{Engine, Pinning};
use std::array;
use std::time::Duration;

const ROUNDS: usize = 3;
const PERCENTILES: [f64; 6] = [50.0, 75.0, 90.0, 97.0, 99.0, 99.9];

/// A round's figures are the percentiles, and then the CPU.
const FIGURES: usize = PERCENTILES.len() + 1;
const REPORTED: [(usize, &str); 4] = [(0, "p50 µs"), (4, "p99 µs"), (5, "p99.9 µs"), (6, "CPU %")];

fn figures(outcome: Outcome) -> [f64; FIGURES] {
    let percentile = |index| PERCENTILES.get(index).map(|&p| micros_at(&outcome.lateness, p));
    array::from_fn(|index| percentile(index).unwrap_or(outcome.cpu_percent))
}

fn entrant_of<C: Contender>(column: Column, load: Load) -> Entrant<'static, FIGURES> {
    entrant(column, move || figures(lateness::open_loop(&C::start(), load)))
}

fn rust_entrants(load: Load) -> Vec<Entrant<'static, FIGURES>> {
    let mut entrants = rust_entrants!(|C| figures(lateness::open_loop(&C::start(), load)));
    entrants.push(entrant_of::<SlackOnlyHeap>(Column::SlackOnlyHeap, load));
    entrants
}

fn all_entrants(bench: &Bench, load: Load) -> Vec<Entrant<'static, FIGURES>> {
    let read = |numbers: Vec<f64>| {
        let mut lateness = histogram();
        numbers[1..].iter().for_each(|&nanos| lateness.saturating_record(nanos as u64));
        figures(Outcome { lateness, cpu_percent: numbers[0] })
    };
    let sizes = [load.rate, load.duration.as_millis() as usize];
    rust_entrants(load).into_iter().chain(bench.jvm_entrants("lateness", &sizes, read)).collect()
}

fn times_heap(times: f64) -> Bar {
    Bar::Times(times, &[Column::Heap])
}

pub(super) fn open_loop(bench: &mut Bench) {
    bench.begin_table("Lateness under an open-loop load, delays of 1-50 ms");
    light(bench);

    let load = Load::new(100_000, Duration::from_millis(1_500));
    let entrants = vec![
        entrant_of::<Coarse>(Column::Shardwheel, load),
        entrant_of::<Sleeps<Coarse>>(Column::Sleep, load),
        entrant_of::<Tokio>(Column::Tokio, load),
    ];
    let bars = [Bar::None, Bar::None, Bar::None, Bar::Times(1.0, TOKIO)];
    compare(bench, "100k/s, resolution of 1 ms", entrants, &bars);
}

fn light(bench: &mut Bench) {
    const LABEL: &str = "1k/s, quiet";
    const SPIN_LABEL: &str = "1k/s, spin(200 µs)";
    let load = Load::new(1_000, Duration::from_secs(2));
    let mut entrants = all_entrants(bench, load);
    entrants.push(entrant_of::<Sleeps>(Column::Sleep, load));
    entrants.push(entrant(Column::Spinning, move || {
        let engine = Engine::builder().spin(Duration::from_micros(200)).build().expect("an engine");
        figures(lateness::open_loop(&engine, load))
    }));
    let Some(label) = [LABEL, SPIN_LABEL].into_iter().find(|label| bench.wants(label)) else {
        return;
    };
    let rounds = bench.measure(label, ROUNDS, entrants);
    for (index, percentile) in PERCENTILES.into_iter().enumerate() {
        let mut values = rounds.medians(index);
        values.remove(&Column::Sleep);
        plot(&mut bench.report.lateness, percentile, values);
    }
    let bars = [times_heap(3.0), times_heap(1.0), Bar::None, times_heap(0.8)];
    for ((index, figure), bar) in REPORTED.into_iter().zip(bars) {
        let mut values = rounds.medians(index);
        values.remove(&Column::Spinning);
        bench.row(format!("{LABEL}: {figure}"), values, bar);
    }
    let bars = [times_heap(10.0), times_heap(2.0), Bar::None, Bar::None];
    for ((index, figure), bar) in REPORTED.into_iter().zip(bars) {
        let mut values = rounds.medians(index);
        values.insert(Column::Shardwheel, values[&Column::Spinning]);
        values.retain(|column, _| ![Column::Spinning, Column::Sleep].contains(column));
        bench.row(format!("{SPIN_LABEL}: {figure}"), values, bar);
    }
}

pub(super) fn under_load(bench: &mut Bench) {
    bench.begin_table("Lateness under a heavy load, and on busy cores");
    let heavy = all_entrants(bench, Load::new(100_000, Duration::from_secs(2)));
    let bars = [times_heap(1.0), times_heap(1.0), Bar::None, times_heap(1.0)];
    compare(bench, "100k/s, full resolution", heavy, &bars);

    // With no CPU row, since the busy threads are in this process.
    let bars = [times_heap(1.0), Bar::None, times_heap(3.0)];
    let long = rust_entrants(Load::new(1_000, Duration::from_secs(3)));
    beside_busy_cores(cores(), || compare(bench, "1k/s, every core busy", long, &bars));
}

fn compare(bench: &mut Bench, label: &str, entrants: Vec<Entrant<'_, FIGURES>>, bars: &[Bar]) {
    let rounds = bench.measure(label, ROUNDS, entrants);
    for ((index, figure), &bar) in REPORTED.into_iter().zip(bars) {
        bench.row(format!("{label}: {figure}"), rounds.medians(index), bar);
    }
}

pub(super) fn tails(bench: &mut Bench) {
    bench.begin_table("Worst cases");
    let label = "1 ms probe beside 1M timers with one deadline";
    let probe = rust_entrants!(|C| [fire::probe_beside_crowd::<C>(1_000_000).as_secs_f64() * 1e6]);
    let rounds = bench.measure(label, ROUNDS, probe);
    let label = format!("{label}: worst µs, best of {}", rounds.count());
    bench.row(label, rounds.best(0), Bar::AtMost(3_000.0));

    let load =
        Load { work: Duration::from_micros(300), ..Load::new(1_000, Duration::from_secs(2)) };
    let with = |column, pinning: Pinning| {
        entrant(column, move || {
            let engine = Engine::builder().pinning(pinning.clone()).build().expect("an engine");
            let outcome = beside_busy_cores(cores() / 2, || lateness::open_loop(&engine, load));
            [micros_at(&outcome.lateness, 99.0)]
        })
    };
    let pinnings = [with(Column::Shardwheel, Pinning::Auto), with(Column::Unpinned, Pinning::Off)];
    let figure = [("p99 µs", Bar::Within(1_000.0, Column::Unpinned))];
    bench.compare("pinned workers, 300 µs tasks, half the cores busy", ROUNDS, pinnings, figure);

    for live in [1_000, 1_000_000] {
        let load = churn::Load { live, producers: 8, pairs: 2_000_000 };
        let entrants = rust_entrants!(|C| {
            let times = churn::call_times::<C>(load);
            [50.0, 99.9].map(|percentile| times.value_at_percentile(percentile) as f64)
        });
        let figures = [("p50 ns", Bar::None), ("p99.9 ns", Bar::Times(1.0, RUST_PEERS))];
        bench.compare(
            &format!("one call, 8 producers, {} live", short(live)),
            3,
            entrants,
            figures,
        );
    }
}
