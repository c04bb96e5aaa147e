use super::bench::{Bench, Entrant, entrant, short};
use crate::report::{Bar, Column};
use crate::workloads::queues::{self, DelayedCache, Nexus, Sorted};
use serde::{Deserialize, Serialize};
use shardwheel::{TimerMap, TimerQueue};
use std::env;
use std::process::{self, Command, Stdio};
use std::time::Duration;
use tokio_util::time::DelayQueue;

const MILLION: usize = 1_000_000;
const PEERS: &[Column] = &[Column::DelayQueue, Column::Nexus, Column::BTreeMap];
const DELAY_QUEUE: &[Column] = &[Column::DelayQueue];

/// The four queues as entrants. `$measure` sees each one's type as `$queue`.
macro_rules! queue_entrants {
    (|$queue:ident| $measure:expr) => {
        [
            queue_entrants!(Shardwheel, TimerQueue<u64>, $queue, $measure),
            queue_entrants!(DelayQueue, DelayQueue<u64>, $queue, $measure),
            queue_entrants!(Nexus, Nexus, $queue, $measure),
            queue_entrants!(BTreeMap, Sorted, $queue, $measure),
        ]
    };
    ($column:ident, $type:ty, $queue:ident, $measure:expr) => {
        entrant(Column::$column, move || {
            type $queue = $type;
            [$measure]
        })
    };
}

pub(super) fn run(bench: &mut Bench) {
    Memory::answer_if_asked();
    bench.begin_table("TimerQueue and TimerMap, on one thread");

    for (live, pairs, rounds, times) in [(1_000, 2 * MILLION, 9, 1.2), (MILLION, MILLION, 5, 1.7)] {
        let label = format!("remove a random one and insert, {} live", short(live));
        let entrants = queue_entrants!(|Q| queues::churn::<Q>(live, pairs).per(pairs)[0]);
        bench.compare(&label, rounds, entrants, [("ns", Bar::Times(times, PEERS))]);
    }

    let entrants = queue_entrants!(|Q| queues::resets::<Q>(MILLION, MILLION).per(MILLION)[0]);
    bench.compare(
        "reset a random one of 1M to later",
        5,
        entrants,
        [("ns", Bar::Times(1.5, PEERS))],
    );

    let spread = Duration::from_secs(1);
    let entrants = queue_entrants!(|Q| queues::expiry::<Q>(MILLION, spread).millis()[0]);
    bench.compare("expire 1M spread over 1 s", 3, entrants, [("ms", Bar::Times(1.5, DELAY_QUEUE))]);

    let entrants = [entrant(Column::Shardwheel, || {
        let (longest, wakeups) = queues::longest_call(MILLION);
        [longest.as_secs_f64() * 1e6, wakeups as f64]
    })];
    let figures = [("longest call in µs", Bar::None), ("wake-ups", Bar::None)];
    bench.compare("1M equal deadlines", 5, entrants, figures);

    let entrants = [Column::Shardwheel].iter().chain(PEERS).map(|&q| Memory::Queue(q).entrant(q));
    bench.compare("a queue of 1M u64", 1, entrants, [("bytes per item", Bar::AtMost(48.0))]);

    let entrants = [
        entrant(Column::Shardwheel, || [queues::cache::<TimerMap<_, _>>(MILLION).millis()[0]]),
        entrant(Column::DelayQueue, || [queues::cache::<DelayedCache>(MILLION).millis()[0]]),
    ];
    let label = "a cache of 1M keys: insert, refresh, remove";
    bench.compare(label, 5, entrants, [("ms", Bar::Times(1.5, DELAY_QUEUE))]);

    let entrants = [Column::Shardwheel, Column::DelayQueue].map(|c| Memory::Cache(c).entrant(c));
    let figures = [("bytes per key", Bar::Times(1.0, DELAY_QUEUE))];
    bench.compare("a cache of 1M keys", 1, entrants, figures);
}

/// A measurement of memory. The allocator keeps what earlier workloads freed, so each runs in a
/// fresh copy of this suite, which finds it in its environment.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Memory {
    Queue(Column),
    Cache(Column),
}

impl Memory {
    const VARIABLE: &str = "BENCH_HARNESS_QUEUE_MEMORY";

    fn entrant(self, column: Column) -> Entrant<'static, 1> {
        entrant(column, move || {
            let mut command = Command::new(env::current_exe().expect("this program's path"));
            command.env(Self::VARIABLE, serde_json::to_string(&self).expect("plain data"));
            let output = command.arg("queues").stderr(Stdio::inherit()).output();
            [serde_json::from_slice(&output.expect("start a copy").stdout).expect("its figure")]
        })
    }

    fn answer_if_asked() {
        let Ok(asked) = env::var(Self::VARIABLE) else { return };
        let bytes = match serde_json::from_str(&asked).expect("a measurement of memory") {
            Self::Queue(Column::DelayQueue) => queues::bytes_per_item::<DelayQueue<_>>(MILLION),
            Self::Queue(Column::Nexus) => queues::bytes_per_item::<Nexus>(MILLION),
            Self::Queue(Column::BTreeMap) => queues::bytes_per_item::<Sorted>(MILLION),
            Self::Queue(_) => queues::bytes_per_item::<TimerQueue<_>>(MILLION),
            Self::Cache(Column::DelayQueue) => queues::bytes_per_key::<DelayedCache>(MILLION),
            Self::Cache(_) => queues::bytes_per_key::<TimerMap<_, _>>(MILLION),
        };
        println!("{bytes}");
        process::exit(0);
    }
}
