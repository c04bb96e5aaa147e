//! How late other timers run while producers go flat out. Peak memory needs a fresh process.

use super::lateness::{self, beside_busy_cores};
use super::micros_at;
use super::steady::BATCH;
use super::window::{Audit, Delays, Step, Window, assert_reaches};
use crate::contenders::{Contender, Pool};
use crate::measure::{cores, peak_resident};
use crate::tuning;
use serde::{Deserialize, Serialize};
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

const LIVE_EACH: usize = 1_000;
/// The probe's last timers are due this long after it has set them.
const PROBE_TAIL: Duration = Duration::from_millis(50);

/// What the producers do. Each keeps 1,000 timeouts live, and replaces the oldest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flood {
    /// Eight producers, with timeouts of 10 to 60 s.
    Long,
    /// The same with timeouts of 5 to 80 ms.
    Short,
    /// Like `Long`, and each timeout is reset to earlier before it is cancelled.
    Earlier,
    /// Two producers at nice 19, which two busy threads starve.
    Starved,
}

/// What [`run`] saw.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// The 99th percentile of the probe's lateness.
    pub p99_millis: f64,
    /// The most resident bytes that the process ever had.
    pub peak_bytes: f64,
    /// Elapsed time over the pairs of all producers.
    pub nanos_per_pair: f64,
}

/// Floods for `duration`, beside a probe of 1,000 timers a second.
pub fn run<C: Contender>(flood: Flood, duration: Duration) -> Outcome {
    let (producers, busy, delays, step) = match flood {
        Flood::Long => (8, 0, Delays::LONG, Step::Oldest),
        Flood::Short => (8, 0, Delays::SHORT, Step::Oldest),
        Flood::Earlier => (8, 0, Delays::LONG, Step::OldestAndEarlier),
        Flood::Starved => (2, 2, Delays::LONG, Step::Oldest),
    };
    let (contender, audit) = (&C::start(), Audit::open());
    let end = Instant::now() + duration + PROBE_TAIL;
    let produce = &|seed| {
        if flood == Flood::Starved {
            tuning::lowest_priority();
        }
        let (mut window, mut pairs) = (Window::fill(contender, LIVE_EACH, delays, seed), 0);
        while Instant::now() < end {
            (0..BATCH).for_each(|_| window.step(step));
            pairs += BATCH;
        }
        (pairs, window.close())
    };
    let (probe, counts) = thread::scope(|scope| {
        let spawn = |seed| scope.spawn(move || contender.enter(|| produce(seed)));
        let producers: Vec<_> = (0..producers).map(spawn).collect();
        let load = lateness::Load::new(1_000, duration);
        let probe = beside_busy_cores(busy, || lateness::open_loop(contender, load));
        let counts = producers.into_iter().map(|producer| producer.join().expect("a producer"));
        (probe, counts.collect::<Vec<_>>())
    });
    audit.close(contender, counts.iter().map(|&(_, missed)| missed).sum());
    let pairs: usize = counts.iter().map(|&(pairs, _)| pairs).sum();
    Outcome {
        p99_millis: micros_at(&probe.lateness, 99.0) / 1e3,
        peak_bytes: peak_resident(),
        nanos_per_pair: (duration + PROBE_TAIL).as_nanos() as f64 / pairs.max(1) as f64,
    }
}

/// The p99 and the worst lateness of the probe in milliseconds, while a thread spins on every core and
/// two producers at nice 19 set tasks of 1 to 5 ms. Each task captures 128 bytes, which the thread
/// that runs it must give back to the allocator of a producer that seldom has a core.
pub fn starved_and_firing<P: Pool>(duration: Duration) -> [f64; 2] {
    static FIRED: AtomicUsize = AtomicUsize::new(0);
    let (pool, before) = (&P::start(), FIRED.load(Relaxed));
    let end = Instant::now() + duration + PROBE_TAIL;
    let produce = |seed| {
        tuning::lowest_priority();
        let (mut random, mut set) = (fastrand::Rng::with_seed(seed), 0);
        while Instant::now() < end {
            let captured = black_box([set as u8; 128]);
            pool.run_at(Instant::now() + Delays::millis(1, 5).draw(&mut random), move || {
                black_box(captured);
                FIRED.fetch_add(1, Relaxed);
            });
            set += 1;
        }
        set
    };
    let (probe, set) = thread::scope(|scope| {
        let (producers, probe) = beside_busy_cores(cores(), || {
            let producers = [0, 1].map(|seed| scope.spawn(move || produce(seed)));
            (producers, lateness::open_loop(pool, lateness::Load::new(1_000, duration)))
        });
        (probe, producers.map(|producer| producer.join().expect("a producer")))
    });
    assert_reaches(|| FIRED.load(Relaxed) - before, set.iter().sum());
    [99.0, 100.0].map(|percentile| micros_at(&probe.lateness, percentile) / 1e3)
}
