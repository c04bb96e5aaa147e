//! Start minus deadline, under a load that does not slow down for a late timer.

use super::histogram;
use crate::contenders::Contender;
use crate::measure::{Stopwatch, sleep_until};
use core_affinity::CoreId;
use hdrhistogram::Histogram;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{hint, thread};

/// An open-loop load, with delays of 1 to 50 ms.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    /// Timers per second, a multiple of 1,000. They are scheduled in one batch per millisecond.
    pub rate: usize,
    /// For how long.
    pub duration: Duration,
    /// How long each task computes.
    pub work: Duration,
}

impl Load {
    /// With tasks that only note the time.
    pub fn new(rate: usize, duration: Duration) -> Self {
        Self { rate, duration, work: Duration::ZERO }
    }
}

/// What [`open_loop`] saw.
#[derive(Debug)]
pub struct Outcome {
    /// Nanoseconds from each deadline to its start.
    pub lateness: Histogram<u64>,
    /// Process CPU in percent of one core, the generator's included.
    pub cpu_percent: f64,
}

const NOT_RUN: u64 = u64::MAX;

/// Reports when the last task has let go of it.
struct Samples(Vec<AtomicU64>, mpsc::Sender<Vec<AtomicU64>>);

impl Drop for Samples {
    fn drop(&mut self) {
        self.1.send(std::mem::take(&mut self.0)).expect("awaited");
    }
}

/// Runs `load`, and checks that each timer ran once and none early.
pub fn open_loop<C: Contender>(contender: &C, load: Load) -> Outcome {
    let (batches, batch) = (load.duration.as_millis() as u32, load.rate / 1_000);
    let (done, finished) = mpsc::channel();
    let slots = (0..batches as usize * batch).map(|_| AtomicU64::new(NOT_RUN)).collect();
    let samples = Arc::new(Samples(slots, done));
    let (mut random, mut kept) = (fastrand::Rng::with_seed(1), Vec::with_capacity(samples.0.len()));

    let (start, stopwatch) = (Instant::now(), Stopwatch::start());
    for number in 0..batches {
        sleep_until(start + Duration::from_millis(1) * number);
        contender.enter(|| {
            for _ in 0..batch {
                let deadline =
                    Instant::now() + Duration::from_nanos(random.u64(1_000_000..50_000_000));
                let (samples, id) = (Arc::clone(&samples), kept.len());
                kept.push(contender.run_at(deadline, move || {
                    let late = Instant::now().checked_duration_since(deadline);
                    let nanos = late.map_or(NOT_RUN, |late| late.as_nanos() as u64);
                    samples.0[id].store(nanos, Relaxed);
                    compute(load.work);
                }));
            }
        });
    }
    drop(samples);
    let samples = finished.recv_timeout(Duration::from_secs(60)).expect("a timer was lost");
    let cost = stopwatch.read();

    let mut lateness = histogram();
    for sample in samples.into_iter().map(AtomicU64::into_inner) {
        assert_ne!(sample, NOT_RUN, "a timer ran early or not at all");
        lateness.saturating_record(sample);
    }
    Outcome { lateness, cpu_percent: cost.cpu_percent() }
}

fn compute(duration: Duration) {
    if !duration.is_zero() {
        let start = Instant::now();
        while start.elapsed() < duration {
            hint::spin_loop();
        }
    }
}

/// Runs `measure` while a thread spins on each of the first `busy` cores.
pub fn beside_busy_cores<R>(busy: usize, measure: impl FnOnce() -> R) -> R {
    struct StopOnDrop<'a>(&'a AtomicBool);

    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }

    let stop = AtomicBool::new(false);
    let spin = |core: CoreId| {
        core_affinity::set_for_current(core);
        while !stop.load(Relaxed) {
            hint::black_box(());
        }
    };
    thread::scope(|scope| {
        let _stop = StopOnDrop(&stop);
        for core in core_affinity::get_core_ids().unwrap_or_default().into_iter().take(busy) {
            scope.spawn(move || spin(core));
        }
        measure()
    })
}
