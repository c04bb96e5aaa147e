use super::bench::{Bench, Entrant, entrant};
use crate::contenders::Contender;
use crate::measure::cores;
use crate::report::{Bar, Column};
use crate::workloads::slow_tasks::{self, Closures, QUICK_PERIOD};
use shardwheel::Engine;
use std::time::Duration;

const ROUNDS: usize = 3;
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
        let figures = [("quick timers' p99, ms", Bar::AtMost(5.0)), ("threads", Bar::None)];
        bench.compare(label, ROUNDS, [napping], figures);
    }

    computing(bench, ROUNDS, 200, 10);
    computing(bench, ROUNDS, 1_000, 2);
    blocking(bench);

    let sharing = ours(|engine| {
        let (hold, span) = (Duration::from_millis(20), Duration::from_secs(1));
        [slow_tasks::sharing_a_mutex(engine, RATE, hold, span) as f64]
    });
    let label = "20k tasks/s share a mutex that is once held for 20 ms";
    bench.compare(label, ROUNDS, [sharing], [("threads", Bar::AtMost(100.0))]);

    // Halfway between side by side and one after the other.
    let figure = [("median µs until both have ended", Bar::AtMost(450.0))];
    let two = ours(|engine| [slow_tasks::two_together(engine, Duration::from_micros(300), 500)]);
    bench.compare("two tasks of 300 µs, submitted together", ROUNDS, [two], figure);

    let round_trips = ours(|engine| slow_tasks::round_trips(engine, 10_000));
    let figures = [("ns", Bar::None), ("CPU ns", Bar::None)];
    bench.compare("submit a quick task and join it", ROUNDS, [round_trips], figures);
}

pub(super) fn long_batch(bench: &mut Bench) {
    bench.begin_table("A long batch, beside a quick timer every 5 ms");
    computing(bench, 1, 10_000, 2);
}

fn computing(bench: &mut Bench, rounds: usize, count: u32, millis: u64) {
    let measure = move |engine: &Engine| {
        let outcome = slow_tasks::computing(engine, count, Duration::from_millis(millis));
        [outcome.quick.worst_millis(), outcome.took.as_secs_f64(), outcome.threads as f64]
    };
    let fixed = entrant(Column::FixedPool, move || {
        measure(&Engine::builder().max_threads(cores()).build().expect("an engine"))
    });
    let figures = [
        (WORST, Bar::AtMost(20.0)),
        ("s", Bar::Times(1.0 / 1.2, &[Column::FixedPool])),
        ("threads", Bar::None),
    ];
    let label = format!("{count} tasks of {millis} ms of CPU");
    bench.compare(&label, rounds, [ours(measure), fixed], figures);
}

fn blocking(bench: &mut Bench) {
    // An engine that stops until the tasks return is ten times as late as this.
    const STILL_RUN: Bar = Bar::AtMost(100.0);
    let every_milli = Duration::from_millis(1);
    for (label, count, period, last_start, worst) in [
        (
            "100 tasks that block for 1 s, 1 ms timers",
            100,
            every_milli,
            Bar::AtMost(100.0),
            Bar::AtMost(5.0),
        ),
        ("500 tasks that block for 1 s", 500, QUICK_PERIOD, Bar::None, Bar::AtMost(10.0)),
        ("2000 tasks that block for 1 s", 2_000, QUICK_PERIOD, Bar::None, STILL_RUN),
    ] {
        let blocking = ours(move |engine| {
            let (last_start, quick) = slow_tasks::blocking(engine, count, period);
            [last_start.as_secs_f64() * 1e3, quick.worst_millis()]
        });
        bench.compare(label, ROUNDS, [blocking], [("last start, ms", last_start), (WORST, worst)]);
    }

    let joining = ours(|engine| {
        let (stuck, quick) = slow_tasks::joining(engine, 2_000);
        [stuck as f64, quick.worst_millis()]
    });
    let figures = [("timers that never ran", Bar::AtMost(0.0)), (WORST, STILL_RUN)];
    bench.compare("2000 tasks that join later timers", ROUNDS, [joining], figures);
}
