use super::bench::{Bench, Entrant, entrant};
use crate::contenders::{Polled, PolledHeap};
use crate::report::Column;
use crate::workloads::{busy_loop, micros_at};

fn entrant_of<P: Polled>(column: Column) -> Entrant<'static, 3> {
    entrant(column, || {
        let late = busy_loop::lateness::<P>(500);
        [micros_at(&late, 50.0), micros_at(&late, 99.0), busy_loop::idle_poll::<P>(2_000_000)]
    })
}

pub(super) fn run(bench: &mut Bench) {
    bench
        .begin_table("A busy loop that polls its timers, while another thread sets 1,000 a second");
    let entrants = [
        entrant_of::<shardwheel::Driver>(Column::Driver),
        entrant_of::<PolledHeap>(Column::PolledHeap),
    ];
    let figures = ["p50 µs late", "p99 µs late", "ns for a turn with nothing due"];
    bench.compare("busy loop", 3, entrants, figures);
}
