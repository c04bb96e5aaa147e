//! The pool and the core under ordinary load.

use super::bench::{Bench, Entrant, Figure, TAIL_ROUNDS};
use super::probe::{self, on_contender};
use super::program::Program;
use super::sweep;
use crate::contenders::{LockedHeap, Pool};
use crate::report::Column;
use crate::workloads::offered::{self, Kinds, Load, Task, Work};
use crate::workloads::{callers, pool};
use serde::{Deserialize, Serialize};
use shardwheel::Engine;
use std::time::Duration;

const POOLS: &[Column] = &[Column::Shardwheel, Column::Heap];
const MILLI: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Subject {
    Batch,
    BesideServer,
    Chain,
    Heartbeat,
    HundredKinds,
    Cancellers,
    FirstCall,
}

fn entrants<const N: usize>(subject: Subject, columns: &[Column]) -> Vec<Entrant<'static, N>> {
    probe::entrants(subject, columns)
}

pub(super) fn run(bench: &mut Bench) {
    bench.begin_table("The pool under ordinary load");
    for (has_stalls, with) in [(false, ""), (true, ", with brief stalls")] {
        for micros in [50, 120, 300] {
            let length = Duration::from_micros(micros);
            let task = Task { work: Work::Computing, length, kinds: Kinds::One };
            let load = Load { task, percent: 75, duration: 1_000 * MILLI, has_stalls };
            let label = format!("tasks of {micros} µs of CPU that fill 75% of the cores{with}");
            let figures = ["p50 µs".into(), Figure::with_worst("p99 µs")];
            bench.compare(&label, TAIL_ROUNDS, sweep::entrants(Program::Harness, load), figures);
        }
    }

    let figures = [Figure::with_worst("ms for all")];
    bench.compare("8 computations of 30 ms", 100, entrants(Subject::Batch, POOLS), figures);

    let label = "40 computations of 300 ms beside a tokio server";
    let figures = ["the server's p99, ms", "the process's threads", "s for all"];
    bench.compare(label, 1, entrants(Subject::BesideServer, POOLS), figures);

    let figures = ["ns a hop", "CPU ns a hop"];
    bench.compare("a task that submits the next", 3, entrants(Subject::Chain, POOLS), figures);

    let label = "a 2 ms heartbeat beside 1M resets to earlier";
    bench.compare(label, 1, entrants(Subject::Heartbeat, POOLS), ["worst ms late"]);

    let label = "a probe beside 100 kinds of computing tasks that have run before";
    let figures = [Figure::with_worst("worst ms")];
    bench.compare(label, 3, entrants(Subject::HundredKinds, POOLS), figures);
}

pub(super) fn many_threads(bench: &mut Bench) {
    bench.begin_table("Many calling threads");
    let columns = [Column::Shardwheel, Column::Sleep, Column::Heap, Column::Tokio];
    let (label, figures) = ("800 threads that cancel every timeout", ["wake-ups/s"]);
    bench.compare(label, 1, entrants(Subject::Cancellers, &columns), figures);

    let columns = [Column::Shardwheel, Column::Heap, Column::Tokio];
    let figures =
        ["µs, with no others", "µs, while 10,000 others live", "µs, once those have ended"];
    bench.compare("a thread's first call", 1, entrants(Subject::FirstCall, &columns), figures);
}

pub(super) fn answer(column: Column, subject: Subject) -> Vec<f64> {
    macro_rules! on_pool {
        (|$pool:ident| $measure:expr) => {
            on_contender!(column, |C| {
                let $pool = <C as Pool>::leak();
                Vec::from($measure)
            }, { Shardwheel: Engine, Heap: LockedHeap })
        };
    }
    match subject {
        Subject::Batch => on_pool!(|p| [1e3 * pool::batch(p, 8, 30 * MILLI)]),
        Subject::BesideServer => on_pool!(|p| pool::beside_server(p, 40, 300 * MILLI)),
        Subject::Chain => on_pool!(|p| pool::chain(p, 100_000)),
        Subject::Heartbeat => on_pool!(|p| [pool::heartbeat(p, 1_000_000, 2_000 * MILLI)]),
        Subject::HundredKinds => on_pool!(|p| [offered::probe_beside_kinds(p, 4, 5 * MILLI)]),
        Subject::Cancellers => {
            vec![on_contender!(column, |C| callers::cancelling::<C>(800, 1_000 * MILLI))]
        }
        Subject::FirstCall => on_contender!(column, |C| callers::first_call::<C>(10_000)).into(),
    }
}
