use super::bench::{Bench, Entrant, entrant};
use crate::contenders::Contender;
use crate::report::{Bar, Column};
use crate::workloads::{micros_at, quic};
use quinn::{Runtime, TokioRuntime};
use shardwheel::Engine;
use std::sync::Arc;

const REQUESTS: usize = 5_000;
const LOSS: f64 = 0.05;
const MEBIBYTES: usize = 512;

/// Both timers as entrants.
fn both<const N: usize>(measure: fn(Arc<dyn Runtime>) -> [f64; N]) -> [Entrant<'static, N>; 2] {
    let ours = move || {
        let engine = Engine::start();
        let runtime = shardwheel::quinn::Runtime::new(engine.scheduler(), Arc::new(TokioRuntime));
        measure(Arc::new(runtime))
    };
    let tokio = move || measure(Arc::new(TokioRuntime));
    [entrant(Column::Shardwheel, ours), entrant(Column::Tokio, tokio)]
}

pub(super) fn run(bench: &mut Bench) {
    bench.begin_table("QUIC: two quinn endpoints on loopback, with an ack delay of 1 ms");

    let entrants = both(|runtime| {
        let quic::Latencies { all, recovered } = quic::lossy_requests(runtime, REQUESTS, LOSS);
        [micros_at(&recovered, 50.0), micros_at(&all, 99.0), all.mean() / 1e3]
    });
    let figures = [
        ("median recovery, µs", Bar::Times(1.3, &[Column::Tokio])),
        ("p99 of all, µs", Bar::None),
        ("mean of all, µs", Bar::None),
    ];
    bench.compare("small requests, 5% of packets lost", 5, entrants, figures);

    let entrants = both(|runtime| quic::bulk(runtime, MEBIBYTES).millis());
    let figures = [("ms", Bar::Times(0.9, &[Column::Tokio])), ("CPU ms", Bar::None)];
    bench.compare("512 MiB down one stream", 9, entrants, figures);
}
