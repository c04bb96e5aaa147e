//! Programs that keep the system's allocator.

use super::bench::{Bench, Figure, TAIL_ROUNDS};
use super::probe::{entrants_in, on_contender};
use super::program::Program;
use crate::contenders::{LockedHeap, OneWorker, Tokio};
use crate::report::Column;
use crate::workloads::steady::{self, Load};
use crate::workloads::{fire, flood};
use serde::{Deserialize, Serialize};
use shardwheel::Engine;
use std::time::Duration;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Subject {
    Pairs,
    Burst,
    StarvedProducers,
}

pub(super) fn run(bench: &mut Bench) {
    bench.begin_table("A cancel and a schedule, with the system's malloc as the global allocator");
    let pairs = Subject::Pairs;
    let columns = [Column::Shardwheel, Column::Heap, Column::Tokio];
    let mut entrants = entrants_in(Program::SystemMalloc, pairs, &columns);
    entrants.extend(entrants_in(Program::EngineMimalloc, pairs, &[Column::Mimalloc]));
    let figures = ["on one thread, CPU ns", "across threads, CPU ns"];
    bench.compare("system malloc", 1, entrants, figures);

    bench.begin_table("A million timers fire, with the system's malloc as the global allocator");
    let columns = [Column::Shardwheel, Column::OneWorker, Column::Heap, Column::Tokio];
    let mut entrants = entrants_in(Program::SystemMalloc, Subject::Burst, &columns);
    entrants.extend(entrants_in(Program::EngineMimalloc, Subject::Burst, &[Column::Mimalloc]));
    let figures = [Figure::with_worst("ms"), "CPU ms".into()];
    bench.compare("due at one instant, counted per thread", TAIL_ROUNDS, entrants, figures);

    bench.begin_table("A probe of 1,000 timers/s, while every core is busy and producers starve");
    let starved = Subject::StarvedProducers;
    for (program, allocator) in Program::BY_ALLOCATOR {
        let label = format!("{allocator}, producers at nice 19 fire tasks that capture 128 bytes");
        let entrants = entrants_in(program, starved, &[Column::Shardwheel, Column::Heap]);
        bench.compare(&label, 1, entrants, ["p99 ms", "worst ms"]);
    }
}

pub(super) fn answer(column: Column, subject: Subject) -> Vec<f64> {
    match subject {
        Subject::Pairs => {
            let load = Load::brief(1_000, 1);
            on_contender!(
                column,
                |C| vec![steady::pairs::<C>(load)[1], steady::handed_over::<C>(load.duration)[1]],
                { Shardwheel: Engine, Mimalloc: Engine, Heap: LockedHeap, Tokio: Tokio }
            )
        }
        Subject::Burst => on_contender!(
            column,
            |C| fire::burst_counted_per_thread::<C>(1_000_000, Duration::ZERO).millis().into(),
            { Shardwheel: Engine, OneWorker: OneWorker, Mimalloc: Engine, Heap: LockedHeap, Tokio: Tokio }
        ),
        Subject::StarvedProducers => on_contender!(
            column,
            |C| flood::starved_and_firing::<C>(Duration::from_secs(2)).into(),
            { Shardwheel: Engine, Heap: LockedHeap }
        ),
    }
}
