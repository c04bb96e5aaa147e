use super::bench::{Bench, RUST_PEERS, TOKIO, with_sleep};
use crate::report::Bar;
use crate::workloads::steady::{self, Load};
use crate::workloads::window::{Delays, Step};
use std::time::Duration;

const ROUNDS: usize = 3;
const DURATION: Duration = Duration::from_millis(1_200);

fn cpu(bar: Bar) -> [(&'static str, Bar); 2] {
    [("ns", Bar::None), ("CPU ns", bar)]
}

pub(super) fn run(bench: &mut Bench) {
    bench.begin_table("Timeouts as servers use them");
    let times = |times| Bar::Times(times, RUST_PEERS);

    let load = Load { delays: Delays::SHORT, step: Step::Random, ..Load::oldest(10_000, 1) };
    let entrants = with_sleep!(|C| steady::pairs::<C>(load));
    bench.compare("cancel a random one of 10k, 5-80 ms", ROUNDS, entrants, cpu(times(1.4)));

    let load = Load {
        step: Step::Random,
        age: Duration::from_millis(2_500),
        warm_up: Duration::ZERO,
        duration: Duration::from_secs(3),
        ..Load::oldest(1_000_000, 1)
    };
    let entrants = with_sleep!(|C| steady::pairs::<C>(load));
    bench.compare("cancel a random one of 1M, aged 2.5 s", ROUNDS, entrants, cpu(times(1.25)));

    let load = Load { step: Step::OldestAndShort, ..Load::oldest(200_000, 1) };
    let entrants = with_sleep!(|C| steady::pairs::<C>(load));
    bench.compare("oldest of 200k, with 1% of 5 ms among them", 1, entrants, cpu(Bar::None));

    let entrants = with_sleep!(|C| steady::handed_over::<C>(DURATION));
    bench.compare("set on one thread, cancelled on another", ROUNDS, entrants, cpu(times(4.0)));

    let gap = Duration::from_micros(20);
    let entrants = with_sleep!(|C| [steady::between_work::<C>(1_000, gap, DURATION)]);
    let label = "one pair every 20 µs, between other work";
    bench.compare(label, ROUNDS, entrants, [("CPU ns", times(1.4))]);

    let (delays, as_tokio) = (Delays::millis(5, 200), Bar::Times(1.0, TOKIO));
    let entrants = with_sleep!(|C| [steady::dropped_early::<C>(100_000, delays, DURATION)]);
    bench.compare("100k/s of 5-200 ms, dropped early", ROUNDS, entrants, [("CPU %", as_tokio)]);

    let entrants = with_sleep!(|C| steady::earlier_resets::<C>(DURATION / 2));
    bench.compare("reset the earliest timer to earlier", ROUNDS, entrants, cpu(as_tokio));

    let entrants = with_sleep!(|C| steady::earlier_resets_nearby::<C>(5));
    bench.compare("the same with an old timer that is near", 1, entrants, cpu(Bar::None));
}
