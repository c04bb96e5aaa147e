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

/// The lateness of each task of a run. Every task holds a clone.
#[derive(Clone)]
pub(super) struct Samples(Arc<Slots>);

/// Reports when the last task has let go of it.
struct Slots(Vec<AtomicU64>, mpsc::Sender<Vec<AtomicU64>>);

impl Drop for Slots {
    fn drop(&mut self) {
        // Nobody waits after a panic.
        _ = self.1.send(std::mem::take(&mut self.0));
    }
}

impl Samples {
    pub(super) fn new(count: usize) -> (Self, Finished) {
        let (done, finished) = mpsc::channel();
        let slots = (0..count).map(|_| AtomicU64::new(NOT_RUN)).collect();
        (Self(Arc::new(Slots(slots, done))), Finished(finished))
    }

    /// Notes that task `id` starts now, and returns that time.
    pub(super) fn note(&self, id: usize, deadline: Instant) -> Instant {
        let now = Instant::now();
        let late = now.checked_duration_since(deadline);
        self.0.0[id].store(late.map_or(NOT_RUN, |late| late.as_nanos() as u64), Relaxed);
        now
    }
}

/// The other end of [`Samples`].
pub(super) struct Finished(mpsc::Receiver<Vec<AtomicU64>>);

impl Finished {
    /// Waits until all clones are gone, and checks that each task ran and none early.
    pub(super) fn wait(self) -> Histogram<u64> {
        checked(self.slots())
    }

    fn slots(self) -> Vec<AtomicU64> {
        self.0.recv_timeout(Duration::from_secs(40)).expect("a timer was lost")
    }
}

fn checked(slots: Vec<AtomicU64>) -> Histogram<u64> {
    let mut lateness = histogram();
    for sample in slots.into_iter().map(AtomicU64::into_inner) {
        assert_ne!(sample, NOT_RUN, "a timer ran early or not at all");
        lateness.saturating_record(sample);
    }
    lateness
}

/// Runs `load`, and checks that each timer ran once and none early.
pub fn open_loop<C: Contender>(contender: &C, load: Load) -> Outcome {
    let (batches, batch) = (load.duration.as_millis() as u32, load.rate / 1_000);
    let count = batches as usize * batch;
    let (samples, finished) = Samples::new(count);
    let (mut random, mut kept) = (fastrand::Rng::with_seed(1), Vec::with_capacity(count));

    let (start, stopwatch) = (Instant::now(), Stopwatch::start());
    for number in 0..batches {
        sleep_until(start + Duration::from_millis(1) * number);
        contender.enter(|| {
            for _ in 0..batch {
                let deadline =
                    Instant::now() + Duration::from_nanos(random.u64(1_000_000..50_000_000));
                let (samples, id) = (samples.clone(), kept.len());
                kept.push(contender.run_at(deadline, move || {
                    samples.note(id, deadline);
                    spin(load.work);
                }));
            }
        });
    }
    drop(samples);
    let slots = finished.slots();
    let cpu_percent = stopwatch.read().cpu_percent();
    Outcome { lateness: checked(slots), cpu_percent }
}

pub(super) fn spin(duration: Duration) {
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
    let occupy = |core: CoreId| {
        core_affinity::set_for_current(core);
        while !stop.load(Relaxed) {
            hint::black_box(());
        }
    };
    thread::scope(|scope| {
        let _stop = StopOnDrop(&stop);
        for core in core_affinity::get_core_ids().unwrap_or_default().into_iter().take(busy) {
            scope.spawn(move || occupy(core));
        }
        measure()
    })
}
