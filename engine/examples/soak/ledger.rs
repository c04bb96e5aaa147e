//! The accounts: one ledger for each engine, and one ticket for each timer.

use shardwheel::{Scheduler, Stats, TimerHandle};
use std::fmt::Display;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// Aborts, because the engine would contain a panic on one of its threads.
pub fn check(condition: bool, otherwise: impl Display) {
    if !condition {
        eprintln!("FAULT: {otherwise}");
        std::process::abort();
    }
}

pub struct Ledger {
    pub scheduler: Scheduler,
    /// Where threads swap handles, to cancel each other's timers.
    pub exchange: Mutex<Option<(TimerHandle, Arc<Ticket>)>>,
    stopping: AtomicBool,
    accepted: AtomicU64,
    runs: AtomicU64,
}

impl Ledger {
    pub fn new(scheduler: Scheduler) -> Arc<Self> {
        let (exchange, stopping, accepted, runs) = Default::default();
        Arc::new(Self { scheduler, exchange, stopping, accepted, runs })
    }

    /// From now on a timer may end without a run or a cancel.
    pub fn announce_stop(&self) {
        self.stopping.store(true, SeqCst);
    }

    /// Holds the stopped engine's counters against ours.
    pub fn audit(&self) -> Stats {
        let stats = self.scheduler.stats();
        let ours = (self.accepted.load(SeqCst), self.runs.load(SeqCst), 0);
        let theirs = (stats.scheduled, stats.completed + stats.panicked, stats.pending);
        check(ours == theirs, format_args!("{stats:?} against {ours:?}"));
        stats
    }
}

/// One timer's history. It is judged when the closure, the result and every thread have let go.
pub struct Ticket {
    pub ledger: Arc<Ledger>,
    history: Mutex<History>,
}

struct History {
    earliest: Instant,
    repeats: bool,
    accepted: bool,
    first_start: Option<Instant>,
    running: bool,
    runs: u64,
    /// How many runs there had been at the cancel that returned true.
    cancelled_after: Option<u64>,
}

impl Ticket {
    pub fn new(ledger: &Arc<Ledger>, earliest: Instant, repeats: bool) -> Arc<Self> {
        let history = History {
            earliest,
            repeats,
            accepted: false,
            first_start: None,
            running: false,
            runs: 0,
            cancelled_after: None,
        };
        Arc::new(Self { ledger: Arc::clone(ledger), history: Mutex::new(history) })
    }

    pub fn accepted(&self) {
        self.history().accepted = true;
    }

    /// After a reset that returned true. A repeating task's first run may lie before it.
    pub fn moved(&self, earliest: Instant) {
        let mut history = self.history();
        history.earliest = if history.repeats { earliest.min(history.earliest) } else { earliest };
    }

    pub fn cancelled(&self) {
        let mut history = self.history();
        let runs = history.runs;
        check(history.cancelled_after.replace(runs).is_none(), "two cancels returned true");
    }

    /// Runs `work` as the task's body, and returns the number of this run.
    pub fn run(&self, work: impl FnOnce()) -> u64 {
        let now = Instant::now();
        check(!std::mem::replace(&mut self.history().running, true), "two runs overlap");
        work();
        let mut history = self.history();
        history.first_start.get_or_insert(now);
        (history.running, history.runs) = (false, history.runs + 1);
        history.runs
    }

    pub fn runs(&self) -> u64 {
        self.history().runs
    }

    fn history(&self) -> std::sync::MutexGuard<'_, History> {
        self.history.lock().unwrap()
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let History { earliest, repeats, accepted, first_start, runs, cancelled_after, .. } =
            *self.history();
        check(first_start.is_none_or(|start| start >= earliest), "a task started early");
        let most_runs = match (accepted, repeats, cancelled_after) {
            (false, ..) | (_, false, Some(_)) => 0,
            (_, false, None) => 1,
            (_, true, Some(before)) => before + 1, // One may have been in progress.
            (_, true, None) => u64::MAX,
        };
        check(runs <= most_runs, "a task ran twice, or after it was cancelled or refused");
        let has_reason = runs > 0 || cancelled_after.is_some() || self.ledger.stopping.load(SeqCst);
        check(has_reason || !accepted, "a task was dropped without a run or a cancel");
        self.ledger.accepted.fetch_add(u64::from(accepted), SeqCst);
        self.ledger.runs.fetch_add(runs, SeqCst);
    }
}
