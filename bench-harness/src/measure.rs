//! Readings of this process.

use nix::sys::resource::{Usage, UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::time::ClockId;
use nix::unistd::gettid;
use std::collections::BTreeMap;
use std::fs::{self, DirEntry};
use std::hint::black_box;
use std::num::NonZero;
use std::thread;
use std::time::{Duration, Instant};

/// What something took: by the clock, and in CPU time of the whole process.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// Elapsed time.
    pub wall: Duration,
    /// User and system time of all threads, so work deferred to another thread counts.
    pub cpu: Duration,
}

impl Cost {
    /// Wall and CPU nanoseconds for each of `operations`.
    pub fn per(self, operations: usize) -> [f64; 2] {
        [self.wall, self.cpu].map(|time| time.as_nanos() as f64 / operations as f64)
    }

    /// The CPU time in percent of one core.
    pub fn cpu_percent(self) -> f64 {
        100.0 * self.cpu.div_duration_f64(self.wall)
    }

    /// Wall and CPU milliseconds.
    pub fn millis(self) -> [f64; 2] {
        self.per(1_000_000)
    }
}

/// Measures a [`Cost`].
#[derive(Debug)]
pub struct Stopwatch(Instant, Duration);

impl Stopwatch {
    /// Starts now.
    pub fn start() -> Self {
        Self(Instant::now(), cpu_time())
    }

    /// The cost so far.
    pub fn read(&self) -> Cost {
        Cost { wall: self.0.elapsed(), cpu: cpu_time() - self.1 }
    }

    /// The wall time so far, and the CPU time once the other threads have caught up.
    pub fn read_after_rest(&self) -> Cost {
        let wall = self.0.elapsed();
        rest();
        Cost { wall, ..self.read() }
    }
}

/// Lets a contender's threads finish what was left to them: sleeps until the process uses under a
/// tenth of a core, or for a second.
pub fn rest() {
    for _ in 0..50 {
        let stopwatch = Stopwatch::start();
        thread::sleep(Duration::from_millis(20));
        if stopwatch.read().cpu_percent() < 10.0 {
            return;
        }
    }
}

/// The CPU time of the calling thread.
pub fn thread_cpu_time() -> Duration {
    ClockId::CLOCK_THREAD_CPUTIME_ID.now().expect("this thread's clock").into()
}

fn usage() -> Usage {
    getrusage(UsageWho::RUSAGE_SELF).expect("getrusage")
}

fn cpu_time() -> Duration {
    let usage = usage();
    Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds() as u64)
}

/// How often a thread of this process has gone to sleep.
pub fn sleeps() -> u64 {
    usage().voluntary_context_switches() as u64
}

/// Resident memory in bytes.
pub fn resident() -> f64 {
    memory_stats::memory_stats().expect("resident memory").physical_mem as f64
}

/// The most resident memory so far, in bytes. `getrusage` would count the parent process's too.
pub fn peak_resident() -> f64 {
    1024.0 * status_field(&own_status(), "VmHWM:") as f64
}

/// How many threads this process has.
pub fn threads() -> usize {
    status_field(&own_status(), "Threads:") as usize
}

/// How often each thread has gone to sleep, by its id. The caller and those called `name` are left out.
pub fn sleeps_of_threads_but(name: &str) -> BTreeMap<String, u64> {
    let caller = gettid().to_string();
    let sleeps = |thread: DirEntry| {
        let id = thread.file_name().into_string().ok().filter(|id| *id != caller)?;
        // A thread may end at any time.
        let status = fs::read_to_string(thread.path().join("status")).ok()?;
        let counts = !status.starts_with(&format!("Name:\t{name}\n"));
        counts.then(|| (id, status_field(&status, "voluntary_ctxt_switches:")))
    };
    let threads = fs::read_dir("/proc/self/task").expect("this process's threads");
    threads.flatten().filter_map(sleeps).collect()
}

fn own_status() -> String {
    fs::read_to_string("/proc/self/status").expect("this process's status")
}

fn status_field(status: &str, name: &str) -> u64 {
    let value = status.lines().find_map(|line| line.strip_prefix(name)).expect("a known field");
    value.trim_end_matches("kB").trim().parse().expect("a number")
}

/// Uses `work` of the calling thread's CPU time.
pub fn compute(work: Duration) {
    // Reading that clock is a system call, so long work reads it less often: every few microseconds.
    let steps = (work.as_nanos() / 50).min(10_000) as u32;
    let until = thread_cpu_time() + work;
    while thread_cpu_time() < until {
        (0..steps).for_each(|step| _ = black_box(step));
    }
}

/// The cores that this process may use.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// Sleeps until `deadline`.
pub fn sleep_until(deadline: Instant) {
    thread::sleep(deadline.saturating_duration_since(Instant::now()));
}

/// The middle value.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
