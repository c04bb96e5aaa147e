//! Tasks and wakers that count what happens to them. loom cannot see the counters, so they order
//! nothing.

use crate::clock::Moment;
use crate::entry::{Deadline, NextAction, Ran, Repeat, RunContext, RunResult};
use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Wake, Waker};

#[derive(Default)]
struct Counts {
    runs: AtomicUsize,
    /// Closures, results and wakers made, less those dropped.
    alive: AtomicUsize,
}

thread_local! {
    static PROBES: RefCell<Vec<Probe>> = const { RefCell::new(Vec::new()) };
}

/// Ends an execution.
pub(super) fn assert_all_dropped() {
    for probe in PROBES.take() {
        assert_eq!(probe.alive(), 0, "a closure, result or waker was not dropped exactly once");
    }
}

#[derive(Clone)]
pub(crate) struct Probe(Arc<Counts>);

/// Counts as alive until it is dropped.
struct Token(Probe);

impl Drop for Token {
    fn drop(&mut self) {
        self.0.0.alive.fetch_sub(1, Relaxed);
    }
}

impl Token {
    fn count_run(&self) {
        self.0.0.runs.fetch_add(1, Relaxed);
    }
}

impl Probe {
    pub(crate) fn new() -> Self {
        let probe = Self(Arc::default());
        PROBES.with_borrow_mut(|probes| probes.push(probe.clone()));
        probe
    }

    pub(crate) fn runs(&self) -> usize {
        self.0.runs.load(Relaxed)
    }

    pub(crate) fn alive(&self) -> usize {
        self.0.alive.load(Relaxed)
    }

    pub(crate) fn once(&self) -> impl FnOnce() -> Box<dyn Send> + Send + use<> {
        let closure = self.token();
        move || {
            closure.count_run();
            Box::new(closure.0.token())
        }
    }

    /// After each run it is due at `next`, or else it ends.
    pub(crate) fn repeating(&self, next: Option<Moment>) -> impl Repeat + use<> {
        Repeating(self.token(), next)
    }

    fn token(&self) -> Token {
        self.0.alive.fetch_add(1, Relaxed);
        Token(self.clone())
    }
}

struct Repeating(Token, Option<Moment>);

impl Repeat for Repeating {
    fn run(&mut self, _deadline: Deadline, _context: RunContext<'_>) -> RunResult {
        self.0.count_run();
        RunResult {
            ran: Ran::Returned,
            next: self.1.map_or(NextAction::Exhausted, |at| NextAction::Again(at.into())),
        }
    }
}

/// Makes wakers, and counts their wakes.
pub(crate) struct Wakes(Probe);

impl Wake for Token {
    fn wake(self: Arc<Self>) {
        self.count_run();
    }
}

impl Wakes {
    pub(crate) fn new() -> Self {
        Self(Probe::new())
    }

    pub(crate) fn waker(&self) -> Waker {
        Arc::new(self.0.token()).into()
    }

    pub(crate) fn count(&self) -> usize {
        self.0.runs()
    }
}
