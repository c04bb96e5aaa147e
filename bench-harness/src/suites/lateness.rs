use super::bench::{Bench, Entrant, RUST_PEERS, as_printed, entrant, plot, rust_entrants, short};
use crate::contenders::Contender;
use crate::measure::cores;
use crate::report::{Bar, Column};
use crate::workloads::lateness::{self, Load, Outcome, beside_busy_cores};
use crate::workloads::{churn, fire, histogram, micros_at};
use shardwheel::{Engine, Pinning};
use std::array;
use std::time::Duration;

const ROUNDS: usize = 5;
const PERCENTILES: [f64; 6] = [50.0, 75.0, 90.0, 97.0, 99.0, 99.9];

/// A round's figures are the percentiles, and then the CPU.
const FIGURES: usize = PERCENTILES.len() + 1;
const REPORTED: [(usize, &str); 4] = [(0, "p50 µs"), (4, "p99 µs"), (5, "p99.9 µs"), (6, "CPU %")];

fn figures(outcome: Outcome) -> [f64; FIGURES] {
    let percentile = |index| PERCENTILES.get(index).map(|&p| micros_at(&outcome.lateness, p));
    array::from_fn(|index| percentile(index).unwrap_or(outcome.cpu_percent))
}

fn entrants(bench: &Bench, load: Load) -> Vec<Entrant<'static, FIGURES>> {
    let read = |numbers: Vec<f64>| {
        let mut lateness = histogram();
        numbers[1..].iter().for_each(|&nanos| lateness.saturating_record(nanos as u64));
        figures(Outcome { lateness, cpu_percent: numbers[0] })
    };
    let mut entrants = rust_entrants!(|C| figures(lateness::open_loop(&C::start(), load)));
    let sizes = [load.rate, load.duration.as_millis() as usize];
    entrants.extend(bench.jvm_entrants("lateness", &sizes, read));
    entrants
}

fn times_heap(times: f64) -> Bar {
    Bar::Times(times, &[Column::Heap])
}

pub(super) fn open_loop(bench: &mut Bench) {
    bench.begin_table("Lateness under an open-loop load, delays of 1-50 ms");
    let light = Load::new(1_000, Duration::from_secs(3));
    let spinning = entrant(Column::Spinning, move || {
        let engine = Engine::builder().spin(Duration::from_micros(200)).build().expect("an engine");
        figures(lateness::open_loop(&engine, light))
    });
    let rounds =
        bench.measure("1k/s", ROUNDS, entrants(bench, light).into_iter().chain([spinning]));
    for (index, percentile) in PERCENTILES.into_iter().enumerate() {
        plot(&mut bench.report.lateness, percentile, rounds.medians(index));
    }
    let default_bars = [times_heap(1.4), times_heap(1.0), Bar::None, Bar::None];
    let spin_bars = [times_heap(10.0), times_heap(2.0), Bar::None, Bar::None];
    for (label, ours, bars) in [
        ("1k/s", Column::Shardwheel, default_bars),
        ("1k/s, spin(200 µs)", Column::Spinning, spin_bars),
    ] {
        for ((index, figure), bar) in REPORTED.into_iter().zip(bars) {
            let mut values = rounds.medians(index);
            values.insert(Column::Shardwheel, values[&ours]);
            values.remove(&Column::Spinning);
            bench.row(format!("{label}: {figure}"), values, bar);
        }
    }

    let heavy = Load::new(100_000, Duration::from_secs(2));
    let bars = [times_heap(1.0), times_heap(1.0), Bar::None, times_heap(1.0)];
    compare(bench, "100k/s", heavy, &bars);

    // With no CPU row, since the busy threads are in this process.
    let bars = [times_heap(1.0), Bar::None, times_heap(3.0)];
    let long = Load::new(1_000, Duration::from_secs(4));
    beside_busy_cores(cores(), || compare(bench, "1k/s, every core busy", long, &bars));
}

fn compare(bench: &mut Bench, label: &str, load: Load, bars: &[Bar]) {
    let rounds = bench.measure(label, ROUNDS, entrants(bench, load));
    for ((index, figure), &bar) in REPORTED.into_iter().zip(bars) {
        bench.row(format!("{label}: {figure}"), rounds.medians(index), bar);
    }
}

pub(super) fn tails(bench: &mut Bench) {
    bench.begin_table("Worst cases");
    let label = "1 ms probe beside 1M timers with one deadline";
    let probe = rust_entrants!(|C| [fire::probe_beside_crowd::<C>(1_000_000).as_secs_f64() * 1e6]);
    let worst = bench.measure(label, 3, probe).best(0);
    bench.row(format!("{label}: worst µs, best of 3"), worst, Bar::AtMost(3_000.0));

    let load =
        Load { work: Duration::from_micros(300), ..Load::new(1_000, Duration::from_secs(3)) };
    let with = |column, pinning: Pinning| {
        entrant(column, move || {
            let engine = Engine::builder().pinning(pinning.clone()).build().expect("an engine");
            let outcome = beside_busy_cores(cores() / 2, || lateness::open_loop(&engine, load));
            [micros_at(&outcome.lateness, 99.0)]
        })
    };
    let pinnings = [with(Column::Shardwheel, Pinning::Auto), with(Column::Unpinned, Pinning::Off)];
    let figure = [("p99 µs", Bar::Within(1_000.0, Column::Unpinned))];
    bench.compare("300 µs tasks, half the cores busy", ROUNDS, pinnings, figure);

    for live in [1_000, 1_000_000] {
        let load = churn::Load { live, producers: 8, pairs: 2_000_000 };
        let mut entrants = rust_entrants!(|C| {
            let times = churn::call_times::<C>(load);
            [50.0, 99.9].map(|percentile| times.value_at_percentile(percentile) as f64)
        });
        entrants.extend(bench.jvm_entrants(
            "calls",
            &[live, load.producers, load.pairs],
            as_printed,
        ));
        let figures = [("p50 ns", Bar::None), ("p99.9 ns", Bar::Times(1.0, RUST_PEERS))];
        bench.compare(
            &format!("one call, 8 producers, {} live", short(live)),
            3,
            entrants,
            figures,
        );
    }
}
