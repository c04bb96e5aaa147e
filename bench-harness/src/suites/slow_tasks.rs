use super::bench::{Bench, Entrant, entrant};
use crate::contenders::Contender;
use crate::measure::cores;
use crate::report::Column;
use crate::workloads::slow_tasks::{self, Closures, QUICK_PERIOD};
use shardwheel::Engine;
use std::time::Duration;

const RATE: usize = 20_000;
const WORST: &str = "worst quick timer, ms";

fn ours<const N: usize>(measure: impl Fn(&Engine) -> [f64; N] + 'static) -> Entrant<'static, N> {
    entrant(Column::Shardwheel, move || measure(&Engine::start()))
}

pub(super) fn run(bench: &mut Bench) {
    bench.begin_table("Slow tasks, beside a quick timer every 5 ms");
    for (label, closures) in [
        ("20k tasks/s that sleep 200 µs", Closures::Distinct),
        ("20k tasks/s that sleep 200 µs, all one boxed type", Closures::Boxed),
    ] {
        let napping = ours(move |engine| {
            let (nap, span) = (Duration::from_micros(200), Duration::from_secs(2));
            let (threads, quick) = slow_tasks::napping(engine, RATE, nap, span, closures);
            [quick.millis_at(99.0), threads as f64]
        });
        let figures = ["quick timers' p99, ms", "threads"];
        bench.compare(label, 3, [napping], figures);
    }

    computing(bench, 200, 10);
    computing(bench, 1_000, 2);
    blocking(bench);

    let sharing = ours(|engine| {
        let (hold, span) = (Duration::from_millis(20), Duration::from_secs(1));
        [slow_tasks::sharing_a_mutex(engine, RATE, hold, span) as f64]
    });
    let label = "20k tasks/s share a mutex that is once held for 20 ms";
    bench.compare(label, 1, [sharing], ["threads"]);

    let figure = ["median µs until both have ended"];
    let two = ours(|engine| [slow_tasks::two_together(engine, Duration::from_micros(300), 500)]);
    bench.compare("two tasks of 300 µs, submitted together", 1, [two], figure);

    let round_trips = ours(|engine| slow_tasks::round_trips(engine, 10_000));
    let figures = ["ns", "CPU ns"];
    bench.compare("submit a quick task and join it", 1, [round_trips], figures);
}

pub(super) fn long_batch(bench: &mut Bench) {
    bench.begin_table("A long batch, beside a quick timer every 5 ms");
    computing(bench, 10_000, 2);
}

fn computing(bench: &mut Bench, count: u32, millis: u64) {
    let measure = move |engine: &Engine| {
        let outcome = slow_tasks::computing(engine, count, Duration::from_millis(millis));
        [outcome.quick.worst_millis(), outcome.took.as_secs_f64(), outcome.threads as f64]
    };
    let fixed = entrant(Column::FixedPool, move || {
        measure(&Engine::builder().max_threads(cores()).build().expect("an engine"))
    });
    let figures = [WORST, "s", "threads"];
    let label = format!("{count} tasks of {millis} ms of CPU");
    bench.compare(&label, 1, [ours(measure), fixed], figures);
}

fn blocking(bench: &mut Bench) {
    for (label, count, period) in [
        ("100 tasks that block for 1 s, 1 ms timers", 100, Duration::from_millis(1)),
        ("500 tasks that block for 1 s", 500, QUICK_PERIOD),
        ("2000 tasks that block for 1 s", 2_000, QUICK_PERIOD),
    ] {
        let blocking = ours(move |engine| {
            let (last_start, quick) = slow_tasks::blocking(engine, count, period);
            [last_start.as_secs_f64() * 1e3, quick.millis_at(50.0), quick.worst_millis()]
        });
        bench.compare(label, 1, [blocking], ["last start, ms", "median quick timer, ms", WORST]);
    }

    let joining = ours(|engine| {
        let (stuck, quick) = slow_tasks::joining(engine, 2_000);
        [stuck as f64, quick.worst_millis()]
    });
    let figures = ["timers that never ran", WORST];
    bench.compare("2000 tasks that join later timers", 1, [joining], figures);
}
