use super::bench::{Bench, entrant};
use crate::contenders::{Contender, FreeFunctions, TokioTimers};
use crate::report::{Bar, Column};
use crate::workloads::{futures, http, micros_at};
use shardwheel::Engine;
use std::time::Duration;

const TOKIO_TIMERS: &[(Column, TokioTimers)] = &[
    (Column::Tokio, TokioTimers::Shared),
    #[cfg(tokio_unstable)]
    (Column::TokioAlt, TokioTimers::PerWorker),
];

/// The engine and each of `$peers` as entrants. `$measure` sees each as `$timers`.
macro_rules! against {
    ($peers:expr, |$timers:ident| $measure:expr) => {
        $peers.iter().map(|(column, $timers)| entrant(*column, move || $measure)).chain([entrant(
            Column::Shardwheel,
            || {
                let engine = Engine::start();
                let $timers = &engine.scheduler();
                $measure
            },
        )])
    };
}

fn times_tokio(times: f64) -> Bar {
    Bar::Times(times, &[Column::Tokio, Column::TokioAlt])
}

pub(super) fn run(bench: &mut Bench) {
    const TASKS: usize = 100;
    const EACH: usize = 20_000;
    bench.begin_table("Futures, in tasks on a multi-thread tokio runtime");
    if !cfg!(tokio_unstable) && bench.wants("timeout") {
        let how = "it needs `--cfg tokio_unstable`; `cargo unstable` stands for `cargo run --release` with it";
        bench.report.skipped.push(format!("{}: {how}", Column::TokioAlt));
    }

    let entrants =
        against!(TOKIO_TIMERS, |t| futures::timeout_pending_once(t, TASKS, EACH).per(TASKS * EACH));
    let free = || futures::timeout_pending_once(&FreeFunctions, TASKS, EACH).per(TASKS * EACH);
    let entrants = entrants.chain([entrant(Column::FreeFunctions, free)]);
    let figures = [("ns", times_tokio(2.0)), ("CPU ns", Bar::None)];
    bench.compare("timeout, pending once, timer cost alone", 5, entrants, figures);

    let entrants =
        against!(TOKIO_TIMERS, |t| futures::timeout_ready(t, TASKS, EACH).per(TASKS * EACH));
    let free = || futures::timeout_ready(&FreeFunctions, TASKS, EACH).per(TASKS * EACH);
    let entrants = entrants.chain([entrant(Column::FreeFunctions, free)]);
    bench.compare("timeout, ready", 5, entrants, [("ns", times_tokio(1.0)), ("CPU ns", Bar::None)]);

    let delay = Duration::from_millis(15);
    let entrants =
        against!(TOKIO_TIMERS, |t| futures::sleep_loops(t, 10_000, 100, delay).0.millis());
    let figures = [("ms", times_tokio(1.0)), ("CPU ms", Bar::None)];
    bench.compare("10,000 tasks, 100 sleeps of 15 ms each", 3, entrants, figures);

    let delay = Duration::from_millis(1);
    let entrants =
        against!(TOKIO_TIMERS, |t| [micros_at(&futures::sleep_loops(t, 1, 500, delay).1, 50.0)]);
    bench.compare("a 1 ms sleep", 3, entrants, [("median µs late", times_tokio(4.0))]);
}

pub(super) fn http(bench: &mut Bench) {
    if !bench.wants("HTTP") {
        return;
    }
    if let Err(reason) = http::serve(&TokioTimers::Shared, 1) {
        return bench.report.skipped.push(format!("the HTTP server: {reason:#}"));
    }
    bench.begin_table("A hyper server under wrk on loopback, 64 connections");
    let entrants = against!(TOKIO_TIMERS[..1], |timers| {
        let served = http::serve(timers, 2).expect("a clean run of wrk");
        [1e6 / served.rate, served.p99.as_secs_f64() * 1e6]
    });
    let figures =
        [("seconds per million requests", times_tokio(1.0)), ("p99 µs", times_tokio(1.0))];
    bench.compare("HTTP", 7, entrants, figures);
}
