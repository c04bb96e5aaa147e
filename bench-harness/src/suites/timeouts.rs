use super::bench::{Bench, with_sleep};
use crate::workloads::steady::{self, Load};
use crate::workloads::window::{Delays, Step};
use std::time::Duration;

const DURATION: Duration = Duration::from_millis(600);
const PER_PAIR: [&str; 2] = ["ns", "CPU ns"];

pub(super) fn run(bench: &mut Bench) {
    bench.begin_table("Timeouts as servers use them");

    let load = Load { delays: Delays::SHORT, step: Step::Random, ..Load::brief(10_000, 1) };
    let entrants = with_sleep!(|C| steady::pairs::<C>(load));
    bench.compare("cancel a random one of 10k, 5-80 ms", 3, entrants, PER_PAIR);

    let load = Load {
        step: Step::Random,
        age: Duration::from_millis(2_500),
        warm_up: Duration::ZERO,
        duration: Duration::from_secs(3),
        ..Load::oldest(1_000_000, 1)
    };
    let entrants = with_sleep!(|C| steady::pairs::<C>(load));
    bench.compare("cancel a random one of 1M, aged 2.5 s", 1, entrants, PER_PAIR);

    let load = Load { step: Step::OldestAndShort, ..Load::brief(200_000, 1) };
    let entrants = with_sleep!(|C| steady::pairs::<C>(load));
    bench.compare("oldest of 200k, with 1% of 5 ms among them", 1, entrants, PER_PAIR);

    let entrants = with_sleep!(|C| steady::handed_over::<C>(DURATION));
    bench.compare("set on one thread, cancelled on another", 3, entrants, PER_PAIR);

    let gap = Duration::from_micros(20);
    let entrants = with_sleep!(|C| [steady::between_work::<C>(1_000, gap, DURATION)]);
    bench.compare("one pair every 20 µs, between other work", 5, entrants, ["CPU ns"]);

    let delays = Delays::millis(5, 200);
    let entrants = with_sleep!(|C| [steady::dropped_early::<C>(100_000, delays, 2 * DURATION)]);
    bench.compare("100k/s of 5-200 ms, dropped early", 1, entrants, ["CPU %"]);

    let entrants = with_sleep!(|C| steady::earlier_resets::<C>(DURATION / 2));
    bench.compare("reset the earliest timer to earlier", 1, entrants, PER_PAIR);

    let entrants = with_sleep!(|C| steady::earlier_resets_nearby::<C>(5));
    bench.compare("the same with an old timer that is near", 1, entrants, PER_PAIR);
}
