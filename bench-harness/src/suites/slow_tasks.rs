use super::bench::{Bench, entrant};
use crate::contenders::Contender;
use crate::measure::cores;
use crate::report::{Bar, Column};
use crate::workloads::slow_tasks;
use shardwheel::Engine;

pub(super) fn run(bench: &mut Bench) {
    bench.begin_table("Slow tasks");
    let blocking = entrant(Column::Shardwheel, || {
        let outcome = slow_tasks::blocking(&Engine::start(), 100);
        [outcome.last_start, outcome.worst_quick].map(|late| late.as_secs_f64() * 1e3)
    });
    let figures =
        [("last start, ms", Bar::AtMost(100.0)), ("worst quick timer, ms", Bar::AtMost(5.0))];
    bench.compare("100 tasks that block for 1 s", 5, [blocking], figures);

    let computing = |engine: Engine| {
        let (took, threads) = slow_tasks::computing(&engine, 10_000);
        [took.as_secs_f64(), threads as f64]
    };
    let fixed = || Engine::builder().max_threads(cores()).build().expect("an engine");
    let entrants = [
        entrant(Column::Shardwheel, || computing(Engine::start())),
        entrant(Column::FixedPool, || computing(fixed())),
    ];
    let figures = [("s", Bar::Times(1.0 / 1.2, &[Column::FixedPool])), ("threads", Bar::None)];
    bench.compare("10,000 tasks of 2 ms of CPU", 1, entrants, figures);
}
