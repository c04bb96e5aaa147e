//! Tasks that block or compute, beside quick timers, on an engine that may add threads.

use super::{histogram, micros_at};
use crate::measure::{Stopwatch, compute, cores, median, sleep_until};
use hdrhistogram::Histogram;
use shardwheel::{Engine, Timer};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

const MILLI: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);
/// Time enough to schedule a workload's timers before the first is due.
const LEAD: Duration = Duration::from_millis(50);

/// The usual time between two quick timers.
pub const QUICK_PERIOD: Duration = Duration::from_millis(5);

/// How late the quick timers ran, which only note the time.
#[derive(Debug)]
pub struct Quick(Histogram<u64>);

impl Quick {
    /// A percentile in milliseconds.
    pub fn millis_at(&self, percentile: f64) -> f64 {
        micros_at(&self.0, percentile) / 1e3
    }

    /// The worst in milliseconds.
    pub fn worst_millis(&self) -> f64 {
        self.millis_at(100.0)
    }

    fn join(timers: Vec<Timer<Duration>>) -> Self {
        let mut lateness = histogram();
        join_all(timers).for_each(|late| lateness.saturating_record(late.as_nanos() as u64));
        Self(lateness)
    }
}

/// A deadline in each `period` of `span`.
fn deadlines(start: Instant, span: Duration, period: Duration) -> impl Iterator<Item = Instant> {
    (1..).map(move |number| start + period * number).take_while(move |&due| due < start + span)
}

fn quick_timers(engine: &Engine, due: impl Iterator<Item = Instant>) -> Vec<Timer<Duration>> {
    due.map(|due| engine.schedule_at(due, move || due.elapsed()).expect("accepted")).collect()
}

fn join_all<T: Send + 'static>(timers: Vec<Timer<T>>) -> impl Iterator<Item = T> {
    timers.into_iter().map(|timer| timer.join().expect("it ran"))
}

/// `count` tasks fall due together, and block until a second after that. Returns how late the last
/// one started.
pub fn blocking(engine: &Engine, count: usize, quick_period: Duration) -> (Duration, Quick) {
    let due = Instant::now() + LEAD;
    let blocker = move || {
        let late = due.elapsed();
        sleep_until(due + SECOND);
        late
    };
    let blockers =
        (0..count).map(|_| engine.schedule_at(due, blocker).expect("accepted")).collect();
    let quick = quick_timers(engine, deadlines(due, SECOND, quick_period));
    sleep_until(due + SECOND);
    (join_all(blockers).max().unwrap_or_default(), Quick::join(quick))
}

/// `count` tasks fall due together, and each joins a timer that is due a second later. Returns how
/// many of those timers had not run after one more second.
pub fn joining(engine: &Engine, count: usize) -> (usize, Quick) {
    let due = Instant::now() + LEAD;
    let schedule = |_| {
        let later = engine.schedule_at(due + SECOND, || ()).expect("accepted");
        (later.handle(), engine.schedule_at(due, move || later.join().is_ok()).expect("accepted"))
    };
    let (later, joiners): (Vec<_>, Vec<_>) = (0..count).map(schedule).unzip();
    let quick = quick_timers(engine, deadlines(due, SECOND, QUICK_PERIOD));
    sleep_until(due + SECOND);
    while Instant::now() < due + 2 * SECOND && !joiners.iter().all(Timer::is_finished) {
        thread::sleep(10 * MILLI);
    }
    // Frees an engine whose every thread waits for a timer that has no thread.
    later.iter().for_each(|timer| _ = timer.cancel());
    (join_all(joiners).filter(|ran| !ran).count(), Quick::join(quick))
}

/// What [`computing`] saw.
#[derive(Debug)]
pub struct Computing {
    /// Until the last task had ended.
    pub took: Duration,
    /// The most threads that the engine had.
    pub threads: usize,
    /// The quick timers meanwhile.
    pub quick: Quick,
}

/// `count` tasks that each need `work` of CPU are submitted at once.
pub fn computing(engine: &Engine, count: u32, work: Duration) -> Computing {
    let (start, span) = (Instant::now() + LEAD, work * count / cores() as u32);
    let quick = quick_timers(engine, deadlines(start, span, QUICK_PERIOD));
    sleep_until(start);
    let task = move || {
        compute(work);
        start.elapsed()
    };
    let tasks = (0..count).map(|_| engine.submit(task).expect("accepted")).collect();
    let threads = most_threads(engine, deadlines(start, span, 10 * MILLI), || ());
    let took = join_all(tasks).max().unwrap_or_default();
    Computing { took, threads, quick: Quick::join(quick) }
}

/// Whether the engine can tell the slow tasks from the quick ones by their type.
#[derive(Clone, Copy, Debug)]
pub enum Closures {
    /// Each has a type of its own.
    Distinct,
    /// All are a `Box<dyn FnOnce>`.
    Boxed,
}

/// For `span`, `rate` tasks a second each sleep for `nap`. Also returns the most threads.
pub fn napping(
    engine: &Engine,
    rate: usize,
    nap: Duration,
    span: Duration,
    closures: Closures,
) -> (usize, Quick) {
    type Boxed = Box<dyn FnOnce() -> Duration + Send>;
    fn schedule(
        engine: &Engine,
        closures: Closures,
        due: Instant,
        task: impl FnOnce() -> Duration + Send + 'static,
    ) -> Timer<Duration> {
        match closures {
            Closures::Distinct => engine.schedule_at(due, task).expect("accepted"),
            Closures::Boxed => engine.schedule_at(due, Box::new(task) as Boxed).expect("accepted"),
        }
    }

    let (start, mut nappers) = (Instant::now() + LEAD, Vec::new());
    let quick = deadlines(start, span, QUICK_PERIOD)
        .map(|due| schedule(engine, closures, due, move || due.elapsed()))
        .collect();
    let napper = move || {
        thread::sleep(nap);
        nap
    };
    let threads = most_threads(engine, deadlines(start, span, MILLI), || {
        let batch = (0..rate / 1_000).map(|_| schedule(engine, closures, Instant::now(), napper));
        nappers.extend(batch);
    });
    join_all(nappers).for_each(drop);
    (threads, Quick::join(quick))
}

/// For `span`, `rate` tasks a second each take one mutex. The task in the middle keeps it for
/// `hold`. Returns the most threads that the engine had.
pub fn sharing_a_mutex(engine: &Engine, rate: usize, hold: Duration, span: Duration) -> usize {
    let (count, mut tasks) = (Arc::new(Mutex::new(0)), Vec::new());
    let middle = rate * span.as_millis() as usize / 2_000;
    let threads = most_threads(engine, deadlines(Instant::now(), span, MILLI), || {
        for count in (0..rate / 1_000).map(|_| Arc::clone(&count)) {
            let task = move || {
                let mut count = count.lock().expect("no task panics");
                *count += 1;
                if *count == middle {
                    thread::sleep(hold);
                }
            };
            tasks.push(engine.submit(task).expect("accepted"));
        }
    });
    let ran = join_all(tasks).count();
    assert_eq!(*count.lock().expect("no task panics"), ran, "a task ran twice");
    threads
}

/// Two tasks that each need `work` of CPU are submitted together, `times` times with a millisecond's
/// pause. Returns the median microseconds until both had ended.
pub fn two_together(engine: &Engine, work: Duration, times: usize) -> f64 {
    median((0..times).map(|_| {
        thread::sleep(MILLI);
        let start = Instant::now();
        let task = move || {
            compute(work);
            start.elapsed()
        };
        let both = (0..2).map(|_| engine.submit(task).expect("accepted")).collect();
        join_all(both).max().unwrap_or_default().as_secs_f64() * 1e6
    }))
}

/// At each of `times`, calls `act` and counts the engine's threads.
fn most_threads(
    engine: &Engine,
    times: impl Iterator<Item = Instant>,
    mut act: impl FnMut(),
) -> usize {
    let count = |time| {
        sleep_until(time);
        act();
        engine.stats().threads
    };
    times.map(count).max().unwrap_or_default()
}

/// Wall and CPU nanoseconds to submit a task that does nothing and wait for it, one after another.
pub fn round_trips(engine: &Engine, times: usize) -> [f64; 2] {
    let stopwatch = Stopwatch::start();
    for _ in 0..times {
        engine.submit(|| ()).expect("accepted").join().expect("it ran");
    }
    stopwatch.read().per(times)
}
