use super::bench::{Bench, entrant};
use crate::contenders::{Contender, FreeFunctions, TokioTimers};
use crate::report::Column;
use crate::workloads::{futures, http, micros_at};
use shardwheel::Engine;
use std::time::Duration;

const TOKIO_TIMERS: &[(Column, TokioTimers)] = &[
    (Column::Tokio, TokioTimers::Shared),
    #[cfg(tokio_unstable)]
    (Column::TokioAlt, TokioTimers::PerWorker),
];
const FREE_FUNCTIONS: &[(Column, FreeFunctions)] =
    &[(Column::Imported, FreeFunctions::Imported), (Column::Driven, FreeFunctions::Driven)];

/// The functions of `shardwheel::time` and each of `$peers` as entrants. `$measure` sees each as `$timers`.
macro_rules! against {
    ($peers:expr, |$timers:ident| $measure:expr) => {{
        let ours =
            FREE_FUNCTIONS.iter().map(|(column, $timers)| entrant(*column, move || $measure));
        let peers = $peers.iter().map(|(column, $timers)| entrant(*column, move || $measure));
        ours.chain(peers).collect::<Vec<_>>()
    }};
}

/// The same beside tokio's timers, and with the methods of an engine's own scheduler too.
macro_rules! every_way {
    (|$timers:ident| $measure:expr) => {{
        let mut entrants = against!(TOKIO_TIMERS, |$timers| $measure);
        entrants.push(entrant(Column::Shardwheel, || {
            let engine = Engine::start();
            let $timers = &engine.scheduler();
            $measure
        }));
        entrants
    }};
}

pub(super) fn run(bench: &mut Bench) {
    const TASKS: usize = 100;
    const EACH: usize = 10_000;
    bench.begin_table("Futures, in tasks on a multi-thread tokio runtime");
    let label = "timeout, pending once, timer cost alone";
    if !cfg!(tokio_unstable) {
        let how = "needs `--cfg tokio_unstable`; `cargo unstable` stands for `cargo run --release` with it";
        bench.skip(label, &format!("{} {how}", Column::TokioAlt));
    }
    let entrants = every_way!(|t| futures::timeout_pending_once(t, TASKS, EACH).per(TASKS * EACH));
    bench.compare(label, 3, entrants, ["ns", "CPU ns"]);

    let entrants = every_way!(|t| futures::timeout_ready(t, TASKS, EACH).per(TASKS * EACH));
    bench.compare("timeout, ready", 3, entrants, ["ns", "CPU ns"]);

    let delay = Duration::from_millis(15);
    let entrants =
        against!(TOKIO_TIMERS, |t| futures::sleep_loops(t, 10_000, 100, delay).0.millis());
    bench.compare("10,000 tasks, 100 sleeps of 15 ms each", 1, entrants, ["ms", "CPU ms"]);

    let delay = Duration::from_millis(1);
    let entrants =
        against!(TOKIO_TIMERS, |t| [micros_at(&futures::sleep_loops(t, 1, 250, delay).1, 50.0)]);
    bench.compare("a 1 ms sleep", 1, entrants, ["median µs late"]);
}

pub(super) fn http(bench: &mut Bench) {
    const TWICE: &[(Column, TokioTimers)] =
        &[(Column::Tokio, TokioTimers::Shared), (Column::TokioAgain, TokioTimers::Shared)];
    if !http::has_wrk() {
        return bench.skip("HTTP", "no wrk (Debian: apt-get install wrk)");
    }
    bench.begin_table("A hyper server under wrk on loopback, 64 connections");
    let entrants = against!(TWICE, |timers| {
        let served = http::serve(timers, 1).expect("a clean run of wrk");
        [1e6 / served.rate, served.p99.as_secs_f64() * 1e6]
    });
    bench.compare("HTTP", 5, entrants, ["seconds per million requests", "p99 µs"]);
}
