//! Each way to drive timer futures, beside the timers that a tokio user could choose instead.

use super::bench::{Bench, Entrant, short};
use super::probe::{self, on_contender};
use crate::contenders::{self, Contender, Global, LockedHeap, Sleeper};
use crate::report::Column;
use crate::workloads::lateness::Outcome;
use crate::workloads::micros_at;
use crate::workloads::sleeps::{self, Host, Load, Threads};
use serde::{Deserialize, Serialize};
use std::time::Duration;

const TIMERS: &[Column] =
    &[Column::Imported, Column::Driven, Column::TimerfdHeap, Column::AsyncIo, Column::Tokio];
const FIGURES: [&str; 3] = ["p50 µs late", "p99 µs late", "CPU %"];

const MILLI: Duration = Duration::from_millis(1);
const TRIES: usize = 20;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Subject(Threads, Workload);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Workload {
    PerSecond(usize),
    Stall,
    Lone,
    DroppedEarly,
    Intervals,
    Closures,
    Threads,
}

fn entrants<const N: usize>(
    threads: Threads,
    workload: Workload,
    columns: &[Column],
) -> Vec<Entrant<'static, N>> {
    probe::entrants(Subject(threads, workload), columns)
}

pub(super) fn again_and_again(bench: &mut Bench) {
    bench.begin_table("Tasks on tokio that sleep for 5-45 ms, again and again");
    for threads in Threads::ALL {
        for rate in [1_000, 10_000, 100_000] {
            let label = format!("{threads}, {} sleeps/s", short(rate));
            bench.compare(&label, 5, entrants(threads, Workload::PerSecond(rate), TIMERS), FIGURES);
        }
    }
}

pub(super) fn in_servers(bench: &mut Bench) {
    bench.begin_table("Other timers of a tokio server");
    for threads in Threads::ALL {
        let label = |workload| format!("{threads}, {workload}");
        let stall = entrants(threads, Workload::Stall, TIMERS);
        let figure = format!("false timeouts in {TRIES}");
        bench.compare(&label("a reply in time, and a stall"), 1, stall, [figure.as_str()]);

        let lone = entrants(threads, Workload::Lone, TIMERS);
        bench.compare(&label("a lone sleeper every 150 µs"), 1, lone, FIGURES);

        let dropped = entrants(threads, Workload::DroppedEarly, TIMERS);
        bench.compare(&label("100k/s of 5-200 ms, dropped after 3 ms"), 1, dropped, ["CPU %"]);

        let intervals = entrants(threads, Workload::Intervals, TIMERS);
        bench.compare(&label("2,000 intervals of 50 ms"), 3, intervals, FIGURES);
    }

    let threads = Threads::TwoWorkers;
    let label = format!("{threads}, a program that only sleeps");
    bench.compare(&label, 1, entrants(threads, Workload::Threads, TIMERS), ["threads for timers"]);

    bench.begin_table(
        "Closures beside dense sleeps, which are tokio's where the heap has the closures",
    );
    let columns = [Column::Imported, Column::Driven, Column::Heap];
    let label = format!("{threads}, 1k closures/s beside 100k sleeps/s");
    bench.compare(&label, 1, entrants(threads, Workload::Closures, &columns), FIGURES);
}

pub(super) fn answer(column: Column, Subject(threads, workload): Subject) -> Vec<f64> {
    on_contender!(column, |S| measure(&Host::<S>::start(threads), column, workload), {
        Imported: contenders::Imported,
        Driven: contenders::Driven,
        TimerfdHeap: contenders::TimerfdHeap,
        AsyncIo: contenders::AsyncIo,
        Tokio: contenders::TokioTime,
        Heap: contenders::TokioTime,
    })
}

fn measure<S: Sleeper>(host: &Host<S>, column: Column, workload: Workload) -> Vec<f64> {
    let figures = |Outcome { lateness, cpu_percent }| {
        vec![micros_at(&lateness, 50.0), micros_at(&lateness, 99.0), cpu_percent]
    };
    let (dense, long, brief) = (Load::per_second(100_000), 900 * MILLI, 500 * MILLI);
    match workload {
        Workload::PerSecond(rate) => {
            figures(sleeps::again_and_again(host, Load::per_second(rate), long))
        }
        Workload::Stall => vec![sleeps::false_timeouts(host, TRIES) as f64],
        Workload::Lone => figures(sleeps::again_and_again(host, Load::lone(150), 200 * MILLI)),
        Workload::DroppedEarly => vec![sleeps::dropped_early(host, 100_000, brief)],
        Workload::Intervals => figures(sleeps::intervals(host, 2_000, 50 * MILLI, brief)),
        Workload::Closures if column == Column::Heap => {
            figures(sleeps::closures_beside(host, dense, &<LockedHeap>::start(), brief))
        }
        Workload::Closures => figures(sleeps::closures_beside(host, dense, &Global, brief)),
        Workload::Threads => vec![sleeps::timer_threads(host, Load::per_second(1_000)) as f64],
    }
}
