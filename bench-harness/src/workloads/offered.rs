//! Tasks of a given length, at a rate that fills a given share of the cores.

use super::lateness::{self, Samples};
use super::micros_at;
use crate::contenders::Pool;
use crate::measure::{compute, cores, sleep_until};
use hdrhistogram::Histogram;
use seq_macro::seq;
use serde::{Deserialize, Serialize};
use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

const KINDS: usize = 100;

/// How a task spends its time.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Work {
    /// It uses that much of its thread's CPU time.
    Computing,
    /// It sleeps.
    Blocking,
}

/// How many closure types the tasks have among them.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Kinds {
    /// All have the same.
    One,
    /// They take turns among a hundred.
    Hundred,
}

/// What each task is.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Task {
    /// What it does.
    pub work: Work,
    /// For how long.
    pub length: Duration,
    /// Of how many types.
    pub kinds: Kinds,
}

/// An open-loop load.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Load {
    /// The tasks.
    pub task: Task,
    /// Their lengths in all, in percent of the time that the cores have.
    pub percent: u32,
    /// For how long they keep coming.
    pub duration: Duration,
    /// Whether two more tasks block for 1.5 ms, every 100 ms.
    pub has_stalls: bool,
}

/// Returns how late the tasks started. They are set at an even rate, in one batch per millisecond,
/// with random delays of 1 to 50 ms. The deadlines are fixed beforehand, so a caller that falls
/// behind makes its tasks late.
///
/// An overload can take very long to clear. So tasks do no work once twice the load's duration has
/// passed, and a lateness above that duration is a lower bound.
pub fn run(pool: &impl Pool, load: Load) -> Histogram<u64> {
    let Load { task, percent, duration, has_stalls } = load;
    let gap = task.length.as_secs_f64() * 100.0 / (f64::from(percent) * cores() as f64);
    let count = (duration.as_secs_f64() / gap).ceil() as usize;
    let ((samples, finished), mut random) = (Samples::new(count), fastrand::Rng::with_seed(1));
    let (start, mut batch) = (Instant::now(), 0);
    let give_up = start + 2 * duration + Duration::from_millis(50);
    for id in 0..count {
        let millis = (gap * id as f64 * 1e3) as u64;
        let set_at = start + Duration::from_millis(millis);
        if std::mem::replace(&mut batch, millis) != millis {
            sleep_until(set_at);
            if has_stalls && millis.is_multiple_of(100) {
                let stall = || thread::sleep(Duration::from_micros(1_500));
                (0..2).for_each(|_| pool.run_at(set_at + Duration::from_millis(10), stall));
            }
        }
        let due = set_at + Duration::from_nanos(random.u64(1_000_000..50_000_000));
        Run { task, id, due, give_up, samples: samples.clone() }.set(pool);
    }
    drop(samples);
    finished.wait()
}

/// The worst lateness in milliseconds of empty probes, 1,000 a second, while `each` computing tasks
/// of each of a hundred kinds are due. Every kind has run once before.
pub fn probe_beside_kinds(pool: &impl Pool, each: usize, length: Duration) -> f64 {
    let task = Task { work: Work::Computing, length, kinds: Kinds::Hundred };
    let submit = |count| {
        let ((samples, finished), due) = (Samples::new(count), Instant::now());
        let give_up = due + Duration::from_secs(3600);
        (0..count)
            .for_each(|id| Run { task, id, due, give_up, samples: samples.clone() }.set(pool));
        finished
    };
    submit(KINDS).wait();
    let (batch, span) = (submit(each * KINDS), length * (each * KINDS) as u32 / cores() as u32);
    let probe = lateness::open_loop(pool, lateness::Load::new(1_000, span));
    batch.wait();
    micros_at(&probe.lateness, 100.0) / 1e3
}

/// One task, with all that it captures.
struct Run {
    task: Task,
    id: usize,
    due: Instant,
    give_up: Instant,
    samples: Samples,
}

impl Run {
    fn set(self, pool: &impl Pool) {
        let kind = match self.task.kinds {
            Kinds::One => 0,
            Kinds::Hundred => self.id % KINDS,
        };
        seq!(KIND in 0..100 {
            match kind {
                #(KIND => self.set_as::<KIND>(pool),)*
                _ => unreachable!("there are {KINDS} kinds"),
            }
        });
    }

    /// A hundred of these in one function take minutes to compile.
    #[inline(never)]
    fn set_as<const KIND: usize>(self, pool: &impl Pool) {
        // Each closure has code of its own, so that the compiler cannot merge them.
        pool.run_at(self.due, move || {
            black_box(KIND);
            self.run();
        });
    }

    #[inline(never)]
    fn run(self) {
        if self.samples.note(self.id, self.due) < self.give_up {
            match self.task.work {
                Work::Computing => compute(self.task.length),
                Work::Blocking => thread::sleep(self.task.length),
            }
        }
    }
}
