use super::bench::{Bench, Entrant, Figure, TAIL_ROUNDS, entrant, rust_entrants, short};
use super::probe::{self, on_contender};
use crate::contenders::{Coarse, Contender, DefaultSlackHeap, LockedHeap, Pinned, Sleeps, Tokio};
use crate::measure::cores;
use crate::report::{Column, Point};
use crate::seccomp;
use crate::workloads::lateness::{self, Load, Outcome, beside_busy_cores};
use crate::workloads::{churn, fire, histogram, micros_at};
use serde::{Deserialize, Serialize};
use shardwheel::Engine;
use std::array;
use std::time::Duration;

const ROUNDS: usize = 3;
const SECOND: Duration = Duration::from_secs(1);

const FIGURES: [&str; 4] = ["p50 µs", "p99 µs", "p99.9 µs", "CPU %"];
const PLOTTED: [f64; 5] = [50.0, 90.0, 97.0, 99.0, 99.9];

/// Makes a round's figures of its outcome.
type Read<const N: usize> = fn(Outcome) -> [f64; N];

fn figures(outcome: Outcome) -> [f64; 4] {
    let [p50, p99, p999] = [50.0, 99.0, 99.9].map(|p| micros_at(&outcome.lateness, p));
    [p50, p99, p999, outcome.cpu_percent]
}

fn entrant_of<C: Contender>(column: Column, load: Load) -> Entrant<'static, 4> {
    entrant(column, move || figures(lateness::open_loop(&C::start(), load)))
}

fn with_jvm<const N: usize>(bench: &Bench, load: Load, read: Read<N>) -> Vec<Entrant<'static, N>> {
    let read_numbers = move |numbers: Vec<f64>| {
        let mut lateness = histogram();
        numbers[1..].iter().for_each(|&nanos| lateness.saturating_record(nanos as u64));
        read(Outcome { lateness, cpu_percent: numbers[0] })
    };
    let sizes = [load.rate, load.duration.as_millis() as usize];
    let mut entrants = rust_entrants!(|C| read(lateness::open_loop(&C::start(), load)));
    entrants.extend(bench.jvm_entrants("lateness", &sizes, read_numbers));
    entrants
}

pub(super) fn open_loop(bench: &mut Bench) {
    bench.begin_table("Lateness under an open-loop load, delays of 1-50 ms");
    quiet(bench);

    let load = Load::new(100_000, SECOND);
    let entrants = [
        entrant_of::<Coarse>(Column::Shardwheel, load),
        entrant_of::<Sleeps<Coarse>>(Column::Sleep, load),
        entrant_of::<Tokio>(Column::Tokio, load),
    ];
    bench.compare("100k/s, resolution of 1 ms", 1, entrants, FIGURES);
}

fn quiet(bench: &Bench) {
    const COUNT: usize = PLOTTED.len() + 1;
    let load = Load::new(1_000, SECOND);
    let read: Read<COUNT> = |outcome| {
        let percentile = |index| PLOTTED.get(index).map(|&p| micros_at(&outcome.lateness, p));
        array::from_fn(|index| percentile(index).unwrap_or(outcome.cpu_percent))
    };
    let mut entrants = with_jvm(bench, load, read);
    entrants.push(rust_entrants!(Sleep, Sleeps, C, read(lateness::open_loop(&C::start(), load))));
    entrants.push(entrant(Column::Spinning, move || {
        let engine = Engine::builder().spin(Duration::from_micros(200)).build().expect("an engine");
        read(lateness::open_loop(&engine, load))
    }));
    let figures = array::from_fn(|index| match PLOTTED.get(index) {
        Some(&p) => Figure::plotted(&format!("p{p} µs"), Point::Lateness(p)),
        None => "CPU %".into(),
    });
    bench.compare("1k/s, quiet", ROUNDS, entrants, figures);
}

pub(super) fn under_seccomp(bench: &mut Bench) {
    bench.begin_table("Lateness with and without a seccomp filter, such as a container has");
    let columns = [Column::Shardwheel, Column::Filtered, Column::Heap, Column::FilteredHeap];
    let entrants = probe::entrants(UnderSeccomp, &columns);
    bench.compare("1k/s, seccomp", ROUNDS, entrants, ["p50 µs", "p99 µs", "CPU %"]);
}

#[derive(Serialize, Deserialize)]
pub(super) struct UnderSeccomp;

pub(super) fn answer_seccomp(column: Column, _: UnderSeccomp) -> Vec<f64> {
    if matches!(column, Column::Filtered | Column::FilteredHeap) {
        seccomp::install().expect("install a seccomp filter");
    }
    let load = Load::new(1_000, Duration::from_millis(700));
    let [p50, p99, _, cpu] = on_contender!(
        column,
        |C| figures(lateness::open_loop(&<C as Contender>::start(), load)),
        { Shardwheel: Engine, Filtered: Engine, Heap: LockedHeap, FilteredHeap: LockedHeap }
    );
    vec![p50, p99, cpu]
}

/// A tail that is measured in fresh processes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Tail {
    Heavy,
    Intake,
}

pub(super) fn answer_tail(column: Column, tail: Tail) -> Vec<f64> {
    match tail {
        Tail::Heavy => {
            let [p50, p99, _, cpu] = on_contender!(
                column,
                |C| figures(lateness::open_loop(&<C as Contender>::start(), Load::new(100_000, SECOND))),
                { Shardwheel: Engine, DefaultSlackHeap: DefaultSlackHeap }
            );
            vec![p50, p99, cpu]
        }
        Tail::Intake => {
            vec![
                on_contender!(column, |C| fire::probe_beside_crowd::<C>(1_000_000)).as_secs_f64()
                    * 1e6,
            ]
        }
    }
}

pub(super) fn under_load(bench: &mut Bench) {
    bench.begin_table("Lateness under a heavy load, and on busy cores");
    let heavy = Load::new(100_000, SECOND);
    bench.compare("100k/s, full resolution", 1, with_jvm(bench, heavy, figures), FIGURES);

    let entrants = probe::entrants(Tail::Heavy, &[Column::Shardwheel, Column::DefaultSlackHeap]);
    let tail = ["p50 µs".into(), Figure::with_worst("p99 µs"), "CPU %".into()];
    bench.compare("100k/s, against a heap with Linux's default slack", TAIL_ROUNDS, entrants, tail);

    // With no CPU row, since the busy threads are in this process.
    let entrants = rust_entrants!(|C| {
        let run = || lateness::open_loop(&C::start(), Load::new(1_000, 3 * SECOND));
        let [p50, p99, p999, _] = figures(beside_busy_cores(cores(), run));
        [p50, p99, p999]
    });
    bench.compare("1k/s, every core busy", 1, entrants, ["p50 µs", "p99 µs", "p99.9 µs"]);
}

pub(super) fn tails(bench: &mut Bench) {
    bench.begin_table("Worst cases");
    let label = "1 ms probe while 1M timers with one deadline are taken in";
    let probe = probe::entrants(Tail::Intake, &[Column::Shardwheel, Column::Heap, Column::Tokio]);
    bench.compare(label, TAIL_ROUNDS, probe, [Figure::with_worst("worst µs")]);

    let mut pinnings = vec![rust_entrants!(Shardwheel, Engine, C, half_busy::<C>())];
    pinnings.push(rust_entrants!(Pinned, Pinned, C, half_busy::<C>()));
    pinnings.push(rust_entrants!(Heap, LockedHeap, C, half_busy::<C>()));
    bench.compare("1k/s of 300 µs, half the cores busy", 1, pinnings, ["p99 µs"]);

    for live in [1_000, 1_000_000] {
        let load = churn::Load { live, producers: 8, pairs: 2_000_000 };
        let entrants = rust_entrants!(|C| {
            let times = churn::call_times::<C>(load);
            [50.0, 99.9].map(|percentile| times.value_at_percentile(percentile) as f64)
        });
        let label = format!("one call, 8 producers, {} live", short(live));
        bench.compare(&label, 1, entrants, ["p50 ns", "p99.9 ns"]);
    }
}

fn half_busy<C: Contender>() -> [f64; 1] {
    let load = Load { work: Duration::from_micros(300), ..Load::new(1_000, SECOND) };
    let contender = C::start();
    let outcome = beside_busy_cores(cores() / 2, || lateness::open_loop(&contender, load));
    [micros_at(&outcome.lateness, 99.0)]
}
