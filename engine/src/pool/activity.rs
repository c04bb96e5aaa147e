//! Telling a run that computes from one that is blocked.
//!
//! Linux says which it is. Where the system does not, a thread counts as computing if it has lately
//! used CPU time. Where that is not known either, it does if the process keeps the cores busy, since
//! another thread could not help then.

use super::policy::MEMORY;
use crate::clock::Moment;
use crate::os::{self, ThreadProbe};
use std::time::Duration;

/// CPU time is compared over this long. Windows counts it in ticks of 15.6 ms. A longer window would
/// be surer, and notice a blocked thread later.
const WINDOW: Duration = Duration::from_millis(if cfg!(windows) { 32 } else { 8 });

/// A thread computes if it uses this share of a core. With more, threads that share a core would pass
/// for blocked, and with less, a thread that blocks again and again would pass for computing.
const COMPUTING_THREAD: f64 = 0.125;

/// The process computes if it uses this share of a core for each worker. The trade is the same.
const COMPUTING_PROCESS: f64 = 0.5;

/// How many cores a thread or the process has used lately.
#[derive(Default)]
pub(super) struct Usage {
    /// The start of the current window, and the CPU time then.
    start: Option<(Moment, Duration)>,
    cores: Option<f64>,
}

impl Usage {
    /// Whether the process keeps the cores of its `workers` busy. It is presumed to until that is known.
    pub(super) fn process_fills(&mut self, workers: usize, now: Moment) -> bool {
        let cores = self.sample(os::process_cpu_time(), now);
        cores.is_none_or(|cores| cores >= COMPUTING_PROCESS * workers as f64)
    }

    /// `None` until the samples have come without a pause for a whole window.
    fn sample(&mut self, cpu_time: Option<Duration>, now: Moment) -> Option<f64> {
        let cpu_time = cpu_time?;
        let (start, before) = *self.start.get_or_insert((now, cpu_time));
        let elapsed = now.since(start);
        if elapsed >= WINDOW {
            let cores = cpu_time.saturating_sub(before).div_duration_f64(elapsed);
            let has_skipped_a_window = elapsed > 2 * WINDOW;
            (self.start, self.cores) =
                (Some((now, cpu_time)), (!has_skipped_a_window).then_some(cores));
        }
        self.cores
    }
}

/// A thread's CPU time when it was last seen blocked. Asking the system for a thread's state costs
/// twenty times as much as asking for that time.
struct Blocked(Option<Duration>);

impl Blocked {
    fn is_runnable(
        &mut self,
        cpu_time: Option<Duration>,
        ask: impl FnOnce() -> Option<bool>,
    ) -> Option<bool> {
        let is_runnable = if self.0.is_some() && self.0 == cpu_time { false } else { ask()? };
        self.0 = cpu_time.filter(|_| !is_runnable);
        Some(is_runnable)
    }
}

/// What the watchdog remembers of a thread from one look to the next.
pub(super) struct Activity {
    probe: ThreadProbe,
    usage: Usage,
    pub(super) run_started: Moment,
    /// The thread's CPU time when the run was first seen.
    first_seen: Option<Duration>,
    blocked: Blocked,
}

impl Activity {
    pub(super) fn of_this_thread() -> Self {
        let (probe, usage) = (ThreadProbe::current(), Usage::default());
        Self { probe, usage, run_started: Moment::NEVER, first_seen: None, blocked: Blocked(None) }
    }

    /// Whether the run that has `started` is on a core or waiting for one, and may be expected to end.
    pub(super) fn is_making_progress(
        &mut self,
        started: Moment,
        now: Moment,
        process_fills_cores: impl FnOnce() -> bool,
    ) -> bool {
        let cpu_time = self.probe.cpu_time();
        if self.run_started != started {
            (self.run_started, self.first_seen, self.blocked) = (started, cpu_time, Blocked(None));
        }
        let computed = cpu_time.zip(self.first_seen).map(|(now, then)| now.saturating_sub(then));
        if computed.unwrap_or(now.since(started)) >= MEMORY {
            return false;
        }
        if let Some(is_runnable) = self.blocked.is_runnable(cpu_time, || self.probe.is_runnable()) {
            return is_runnable;
        }
        let cores = self.usage.sample(cpu_time, now);
        cores.map_or_else(process_fills_cores, |cores| cores >= COMPUTING_THREAD)
    }
}

#[test]
fn usage_is_known_after_one_window_and_forgotten_after_a_pause() {
    let mut usage = Usage::default();
    let mut sample = |windows: u32, used: u32| {
        usage.sample(Some(used * WINDOW), Moment::ZERO.after(windows * WINDOW))
    };
    let seen = [(0, 0), (1, 2), (1, 2), (3, 3), (9, 3), (10, 3)].map(|(at, used)| sample(at, used));
    assert_eq!(seen, [None, Some(2.0), Some(2.0), Some(0.5), None, Some(0.0)]);
}

#[test]
fn the_system_is_not_asked_about_a_blocked_thread_until_that_has_run() {
    let mut blocked = Blocked(None);
    let mut look = |used: u32, says| blocked.is_runnable(Some(used * WINDOW), || Some(says));
    let seen = [look(1, false), look(1, true), look(2, true), look(2, false)];
    assert_eq!(seen, [false, false, true, false].map(Some));
}
