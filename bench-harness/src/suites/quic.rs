use super::bench::{Bench, Entrant, entrant};
use crate::report::Column;
use crate::workloads::micros_at;
use crate::workloads::quic::{self, Timers};

const REQUESTS: usize = 5_000;
const LOSS: f64 = 0.05;
const MEBIBYTES: usize = 512;

fn entrants<const N: usize>(measure: fn(Timers) -> [f64; N]) -> Vec<Entrant<'static, N>> {
    let all = [
        (Column::Imported, Timers::Imported),
        (Column::Driven, Timers::Driven),
        (Column::Tokio, Timers::Tokio),
        (Column::TokioAgain, Timers::Tokio),
    ];
    all.map(|(column, timers)| entrant(column, move || measure(timers))).into()
}

pub(super) fn run(bench: &mut Bench) {
    bench.begin_table("QUIC: two quinn endpoints on loopback, with an ack delay of 1 ms");

    let lossy = entrants(|timers| {
        let quic::Latencies { all, recovered } = quic::lossy_requests(timers, REQUESTS, LOSS);
        [micros_at(&recovered, 50.0), micros_at(&all, 99.0), all.mean() / 1e3]
    });
    let figures = ["median recovery, µs", "p99 of all, µs", "mean of all, µs"];
    bench.compare("small requests, 5% of packets lost", 1, lossy, figures);

    let bulk = entrants(|timers| quic::bulk(timers, MEBIBYTES).millis());
    bench.compare("512 MiB down one stream", 5, bulk, ["ms", "CPU ms"]);
}
