//! Tasks that block or compute, on an engine that may start stand-ins.

use crate::measure::sleep_until;
use nix::time::ClockId;
use shardwheel::{Engine, Timer};
use std::time::{Duration, Instant};
use std::{hint, thread};

/// What [`blocking`] saw.
#[derive(Clone, Copy, Debug)]
pub struct Blocking {
    /// When the last blocking task started, after the common deadline.
    pub last_start: Duration,
    /// The worst lateness of the quick timers.
    pub worst_quick: Duration,
}

/// `count` tasks fall due together and each block for a second. A quick timer is due at every
/// millisecond of that second.
pub fn blocking(engine: &Engine, count: usize) -> Blocking {
    let due = Instant::now() + Duration::from_millis(50);
    let blocker = move || {
        let late = due.elapsed();
        thread::sleep(Duration::from_secs(1));
        late
    };
    let quick = |millis| {
        let due = due + Duration::from_millis(millis);
        engine.schedule_at(due, move || due.elapsed()).expect("accepted")
    };
    let blockers =
        (0..count).map(|_| engine.schedule_at(due, blocker).expect("accepted")).collect();
    let quick_ones = (1..1_000).map(quick).collect();
    sleep_until(due + Duration::from_secs(1));
    Blocking { last_start: latest(blockers), worst_quick: latest(quick_ones) }
}

fn latest(timers: Vec<Timer<Duration>>) -> Duration {
    timers.into_iter().map(|timer| timer.join().expect("it ran")).max().unwrap_or_default()
}

/// How long `count` tasks of 2 ms of CPU take, and how many threads the engine has by then.
pub fn computing(engine: &Engine, count: usize) -> (Duration, usize) {
    let start = Instant::now();
    let burn = move || {
        let until = thread_cpu_time() + Duration::from_millis(2);
        while thread_cpu_time() < until {
            (0..10_000).for_each(|step| _ = hint::black_box(step));
        }
        start.elapsed()
    };
    let took = latest((0..count).map(|_| engine.submit(burn).expect("accepted")).collect());
    (took, engine.stats().threads)
}

fn thread_cpu_time() -> Duration {
    ClockId::CLOCK_THREAD_CPUTIME_ID.now().expect("this thread's clock").into()
}
