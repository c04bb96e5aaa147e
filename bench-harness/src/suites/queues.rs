use super::bench::{Bench, entrant, short};
use super::probe::{self, on_contender};
use crate::report::Column;
use crate::workloads::queues::{self, DelayedCache, Nexus, Sorted};
use serde::{Deserialize, Serialize};
use shardwheel::{TimerMap, TimerQueue};
use std::time::Duration;
use tokio_util::time::DelayQueue;

const MILLION: usize = 1_000_000;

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
    bench.begin_table("TimerQueue and TimerMap, on one thread");

    for (live, pairs, rounds) in [(1_000, 2 * MILLION, 5), (MILLION, MILLION, 3)] {
        let label = format!("remove a random one and insert, {} live", short(live));
        let entrants = queue_entrants!(|Q| queues::churn::<Q>(live, pairs).per(pairs)[0]);
        bench.compare(&label, rounds, entrants, ["ns"]);
    }

    let entrants = queue_entrants!(|Q| queues::resets::<Q>(MILLION, MILLION).per(MILLION)[0]);
    bench.compare("reset a random one of 1M to later", 1, entrants, ["ns"]);

    let spread = Duration::from_secs(1);
    let entrants = queue_entrants!(|Q| queues::expiry::<Q>(MILLION, spread).millis()[0]);
    bench.compare("expire 1M spread over 1 s", 1, entrants, ["ms"]);

    let entrants = [entrant(Column::Shardwheel, || {
        let (longest, wakeups) = queues::longest_call(MILLION);
        [longest.as_secs_f64() * 1e6, wakeups as f64]
    })];
    bench.compare("1M equal deadlines", 3, entrants, ["longest call in µs", "wake-ups"]);

    let columns = [Column::Shardwheel, Column::DelayQueue, Column::Nexus, Column::BTreeMap];
    let entrants = probe::entrants(Subject::QueueBytes, &columns);
    bench.compare("a queue of 1M u64", 1, entrants, ["bytes per item"]);

    let entrants = [
        entrant(Column::Shardwheel, || [queues::cache::<TimerMap<_, _>>(MILLION).millis()[0]]),
        entrant(Column::DelayQueue, || [queues::cache::<DelayedCache>(MILLION).millis()[0]]),
    ];
    bench.compare("a cache of 1M keys: insert, refresh, remove", 1, entrants, ["ms"]);

    let entrants = probe::entrants(Subject::CacheBytes, &columns[..2]);
    bench.compare("a cache of 1M keys", 1, entrants, ["bytes per key"]);
}

/// The allocator keeps what earlier workloads freed, so memory is measured in a fresh process.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Subject {
    QueueBytes,
    CacheBytes,
}

pub(super) fn answer(column: Column, subject: Subject) -> Vec<f64> {
    vec![match subject {
        Subject::QueueBytes => on_contender!(column, |Q| queues::bytes_per_item::<Q>(MILLION), {
            Shardwheel: TimerQueue<u64>,
            DelayQueue: DelayQueue<u64>,
            Nexus: Nexus,
            BTreeMap: Sorted,
        }),
        Subject::CacheBytes => on_contender!(column, |C| queues::bytes_per_key::<C>(MILLION), {
            Shardwheel: TimerMap<u64, u64>,
            DelayQueue: DelayedCache,
        }),
    }]
}
