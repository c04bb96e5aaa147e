//! Tasks of every length at every load, against the locked heap, so that a cliff shows.

use super::bench::{Bench, Entrant, Figure, Rounds};
use super::probe::{entrants_in, on_contender};
use super::program::Program;
use crate::contenders::{Contender, LockedHeap};
use crate::measure::median;
use crate::report::{Column, Point};
use crate::workloads::micros_at;
use crate::workloads::offered::{self, Kinds, Load, Task, Work};
use shardwheel::Engine;
use std::time::Duration;

const PERCENTS: [u32; 3] = [10, 75, 120];

/// A task's length in microseconds, and for how many milliseconds such tasks keep coming.
const SHORT: [(u64, u64); 5] = [(1, 250), (10, 250), (50, 250), (300, 250), (5_000, 300)];
/// These run on one allocator only. They take most of the time, and allocate next to nothing.
const LONG: [(u64, u64); 2] = [(100_000, 600), (1_000_000, 2_000)];

pub(super) fn entrants(program: Program, load: Load) -> Vec<Entrant<'static, 2>> {
    entrants_in(program, load, &[Column::Shardwheel, Column::Heap])
}

pub(super) fn run(bench: &mut Bench) {
    bench.begin_table("The sweep: lateness by the length of tasks and their share of the cores");
    for (program, allocator) in Program::BY_ALLOCATOR {
        let long: &[_] = if matches!(program, Program::Harness) { &LONG } else { &[] };
        for (work, does) in [(Work::Computing, "computing"), (Work::Blocking, "blocking")] {
            for (kinds, count) in [(Kinds::One, "1 kind"), (Kinds::Hundred, "100 kinds")] {
                let panel = format!("{allocator}, {does}, {count}");
                for &(micros, millis) in SHORT.iter().chain(long) {
                    let task = Task { work, length: Duration::from_micros(micros), kinds };
                    let duration = Duration::from_millis(millis);
                    for percent in PERCENTS {
                        cell(
                            bench,
                            program,
                            &panel,
                            Load { task, percent, duration, has_stalls: false },
                        );
                    }
                }
            }
        }
    }
}

fn cell(bench: &Bench, program: Program, panel: &str, load: Load) {
    let (micros, percent) = (load.task.length.as_micros() as u64, load.percent);
    let label = format!("{panel}, tasks of {:?} at {percent}%", load.task.length);
    let point = Point::Sweep { panel: panel.to_owned(), percent, micros };
    let figures = [Figure::plotted("p50 µs", point), "p99 µs".into()];
    let looks_like_a_loss = |rounds: &Rounds<2>| {
        let p99 = |column| median(rounds[&column].iter().map(|[_, p99]| *p99));
        p99(Column::Shardwheel) > (2.0 * p99(Column::Heap)).max(1_000.0)
    };
    bench.compare_or_repeat(&label, 1, entrants(program, load), figures, looks_like_a_loss);
}

pub(super) fn answer(column: Column, load: Load) -> Vec<f64> {
    let lateness = on_contender!(
        column,
        |C| offered::run(&<C as Contender>::start(), load),
        { Shardwheel: Engine, Heap: LockedHeap }
    );
    [50.0, 99.0].map(|percentile| micros_at(&lateness, percentile)).into()
}
