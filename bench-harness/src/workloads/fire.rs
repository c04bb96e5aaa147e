//! Many timers that fall due together.

use super::lateness::spin;
use crate::contenders::Contender;
use crate::measure::{Cost, Stopwatch, sleep_until};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

/// Counts runs in its high bits and sums their ids in the low ones, so one atomic add does both.
struct Tally {
    word: AtomicU64,
    count: u64,
    done: SyncSender<Instant>,
}

const ID_BITS: u32 = 42;

impl Tally {
    /// Leaked, so that tasks need no reference count.
    fn new(count: usize) -> (&'static Self, Receiver<Instant>) {
        assert!(count <= 2_000_000, "the sum of the ids would overflow");
        let (done, last_run) = sync_channel(1);
        (Box::leak(Box::new(Self { word: AtomicU64::new(0), count: count as u64, done })), last_run)
    }

    fn ran(&self, id: u64) {
        if self.word.fetch_add(1 << ID_BITS | id, Relaxed) >> ID_BITS == self.count - 1 {
            self.done.send(Instant::now()).expect("somebody waits");
        }
    }

    fn assert_each_ran_once(&self) {
        let ids = self.count * (self.count - 1) / 2;
        assert_eq!(self.word.load(Relaxed), self.count << ID_BITS | ids, "lost or doubled");
    }
}

/// Time enough to schedule `count` timers on any contender.
fn lead(count: usize) -> Duration {
    Duration::from_millis(100) + Duration::from_nanos(700) * count as u32
}

/// Fires `count` timers with random deadlines within `spread`.
///
/// The wall time is from the first deadline to the last run. The CPU time starts when the last timer
/// is scheduled, so that work done ahead of the deadlines counts.
pub fn burst<C: Contender>(count: usize, spread: Duration) -> Cost {
    let (contender, mut random) = (C::start(), fastrand::Rng::with_seed(1));
    let (tally, last_run) = Tally::new(count);
    let first = Instant::now() + lead(count);
    let schedule = |id| {
        let offset = Duration::from_nanos(random.u64(..=spread.as_nanos() as u64));
        contender.run_at(first + offset, move || tally.ran(id))
    };
    let _kept: Vec<_> = contender.enter(|| (0..count as u64).map(schedule).collect());
    let stopwatch = Stopwatch::start();
    let last_run = last_run.recv().expect("the last run");
    let cpu = stopwatch.read().cpu;
    drop(contender);
    tally.assert_each_ran_once();
    Cost { wall: last_run.checked_duration_since(first).expect("not early"), cpu }
}

/// The same for one instant, with tasks that count on their own threads and so share no cache line.
/// The caller sets one every `gap`, and later adds the counts up every half millisecond.
pub fn burst_counted_per_thread<C: Contender>(count: usize, gap: Duration) -> Cost {
    #[repr(align(128))]
    struct Count(AtomicU64);
    static COUNTS: Mutex<Vec<&Count>> = Mutex::new(Vec::new());
    thread_local!(static OWN: &'static Count = {
        let own = Box::leak(Box::new(Count(AtomicU64::new(0))));
        COUNTS.lock().expect("not poisoned").push(own);
        own
    });
    let total = || -> u64 {
        COUNTS.lock().expect("not poisoned").iter().map(|count| count.0.load(Relaxed)).sum()
    };

    let (contender, due) = (C::start(), Instant::now() + lead(count) + gap * count as u32);
    let expected = total() + (1..=count as u64).sum::<u64>();
    let schedule = |id| {
        spin(gap);
        contender
            .run_at(due, move || OWN.with(|own| own.0.store(own.0.load(Relaxed) + id, Relaxed)))
    };
    let _kept: Vec<_> = contender.enter(|| (1..=count as u64).map(schedule).collect());
    let stopwatch = Stopwatch::start();
    sleep_until(due);
    while total() < expected {
        std::thread::sleep(Duration::from_micros(500));
    }
    let cost = Cost { wall: due.elapsed(), cpu: stopwatch.read().cpu };
    drop(contender);
    assert_eq!(total(), expected, "lost or doubled");
    cost
}

/// The worst lateness of a 1 ms timer, set again and again while `count` others approach their one
/// deadline. It stops short of that deadline, where a probe would simply queue behind their runs.
pub fn probe_beside_crowd<C: Contender>(count: usize) -> Duration {
    const PROBE: Duration = Duration::from_millis(1);
    let contender = C::start();
    let (tally, last_run) = Tally::new(count);
    let deadline = Instant::now() + lead(count) + Duration::from_millis(700);
    let (report, reports) = sync_channel(1);
    let mut worst = Duration::ZERO;
    contender.enter(|| {
        let schedule = |id| contender.run_at(deadline, move || tally.ran(id));
        let _kept: Vec<_> = (0..count as u64).map(schedule).collect();
        while Instant::now() + 2 * PROBE < deadline {
            let (due, report) = (Instant::now() + PROBE, report.clone());
            let _kept = contender.run_at(due, move || report.send(due.elapsed()).expect("awaited"));
            worst = worst.max(reports.recv().expect("the probe"));
        }
        sleep_until(deadline);
        last_run.recv().expect("the last run");
    });
    tally.assert_each_ran_once();
    worst
}
