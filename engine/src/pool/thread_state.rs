//! What the other threads can see of a thread that runs tasks.

use super::GRACE;
use super::idle::Idle;
use crate::clock::Moment;
use crate::entry::Kind;
use crate::os::ThreadProbe;
use crate::sync::lock;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

/// A run that has computed for this long no longer counts as one of its kind's share of the cores. So
/// a task that never ends holds up no other.
const LONG_RUN: Duration = Duration::from_millis(20);

/// Where the system does not say whether a thread is blocked, a run this old is taken to be.
const PRESUMED_BLOCKED: Duration = Duration::from_millis(3);

/// One stretch of user code on one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Run {
    pub(super) started: Moment,
    /// `None` while it wakes futures.
    pub(super) kind: Option<Kind>,
    /// The task came from the backlog, so it is expected to be slow.
    pub(super) from_backlog: bool,
}

impl Run {
    /// A run this old is what has made its shard overdue, though it started a little late itself.
    pub(super) const STUCK: Duration = GRACE.checked_div(2).unwrap();

    /// Whether the thread cannot be counted on to be free soon.
    pub(super) fn is_slow(self, now: Moment) -> bool {
        self.from_backlog || now.since(self.started) >= Self::STUCK
    }
}

/// The parts of the run are relaxed and may be read torn, which misleads one look of the watchdog.
pub(super) struct ThreadState {
    pub(super) idle: Idle,
    /// Never, between runs.
    started: AtomicU64,
    kind: AtomicUsize,
    from_backlog: AtomicBool,
    observer: Mutex<Option<Observer>>,
}

/// What the watchdog remembers of a thread from one look to the next.
struct Observer {
    probe: ThreadProbe,
    run_started: Moment,
    /// The thread's CPU time when the run was first seen, and when it was last seen blocked.
    first_seen: Option<Duration>,
    blocked: Option<Duration>,
}

impl ThreadState {
    pub(super) fn new() -> Self {
        Self {
            idle: Idle::new(),
            started: AtomicU64::new(Moment::NEVER.micros()),
            kind: AtomicUsize::new(0),
            from_backlog: AtomicBool::new(false),
            observer: Mutex::new(None),
        }
    }

    /// Makes this the state of the calling thread.
    pub(super) fn adopt(&self) {
        let (probe, run_started) = (ThreadProbe::current(), Moment::NEVER);
        *lock(&self.observer) =
            Some(Observer { probe, run_started, first_seen: None, blocked: None });
    }

    #[inline]
    pub(super) fn begin(&self, run: Run) {
        self.kind.store(run.kind.map_or(0, |kind| kind.0), Relaxed);
        self.from_backlog.store(run.from_backlog, Relaxed);
        self.started.store(run.started.micros(), Relaxed);
    }

    #[inline]
    pub(super) fn end(&self) {
        self.started.store(Moment::NEVER.micros(), Relaxed);
    }

    pub(super) fn run(&self) -> Option<Run> {
        let started = Moment::from_micros(self.started.load(Relaxed));
        let kind = Some(self.kind.load(Relaxed)).filter(|&kind| kind != 0).map(Kind);
        let from_backlog = self.from_backlog.load(Relaxed);
        (started != Moment::NEVER).then_some(Run { started, kind, from_backlog })
    }

    /// Whether `run` is on a core or waiting for one, and has not gone on for long.
    pub(super) fn is_runnable(&self, run: Run, now: Moment) -> bool {
        let mut observer = lock(&self.observer);
        let Some(observer) = observer.as_mut() else { return true };
        let cpu_time = observer.probe.cpu_time();
        if observer.run_started != run.started {
            (observer.run_started, observer.first_seen, observer.blocked) =
                (run.started, cpu_time, None);
        }
        let is_long =
            cpu_time.zip(observer.first_seen).is_some_and(|(now, then)| now >= then + LONG_RUN);
        // Asking the system for a thread's state costs twenty times as much as for its CPU time.
        if is_long || (cpu_time.is_some() && cpu_time == observer.blocked) {
            return false;
        }
        let by_the_clock = || now.since(run.started) < PRESUMED_BLOCKED;
        let is_runnable = observer.probe.is_runnable().unwrap_or_else(by_the_clock);
        observer.blocked = cpu_time.filter(|_| !is_runnable);
        is_runnable
    }
}
