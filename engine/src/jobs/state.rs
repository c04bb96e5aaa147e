//! All that changes about a job, and what follows from it.

use super::schedule::Schedule;
use super::status::{JobRun, JobState, JobStatus};
use crate::trigger::{Due, Tick};
use std::collections::VecDeque;
use std::task::Waker;
use std::time::{Instant, SystemTime};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Active,
    Paused,
    /// No run starts any more. One in progress goes on.
    Stopped,
    /// As `Stopped`, and an async run in progress is to be dropped.
    Cancelled,
}

pub(super) struct State {
    pub(super) mode: Mode,
    pub(super) schedule: Schedule,
    /// The times of the calls of `run_now` that still wait for their run.
    pub(super) requests: VecDeque<Instant>,
    /// Set from when the job's task fires until it has been told its next deadline. A change in
    /// between need not make it fire again.
    pub(super) task_is_awake: bool,
    /// Set until the run's failure has been reported too, so that neither the next run nor the end
    /// of a stop comes before that.
    pub(super) running_since: Option<SystemTime>,
    /// Those who wait for the end of the run in progress, or for its cancellation.
    pub(super) waiters: Vec<Waker>,
    last_run: Option<JobRun>,
    runs: u64,
    failures: u64,
}

impl State {
    pub(super) fn new(schedule: Schedule) -> Self {
        Self {
            mode: Mode::Active,
            schedule,
            requests: VecDeque::new(),
            task_is_awake: false,
            running_since: None,
            waiters: Vec::new(),
            last_run: None,
            runs: 0,
            failures: 0,
        }
    }

    pub(super) fn is_stopped(&self) -> bool {
        matches!(self.mode, Mode::Stopped | Mode::Cancelled)
    }

    pub(super) fn is_running(&self) -> bool {
        self.running_since.is_some()
    }

    pub(super) fn has_ever_run(&self) -> bool {
        self.runs > 0 || self.is_running()
    }

    pub(super) fn stop(&mut self) {
        if !self.is_stopped() {
            self.mode = Mode::Stopped;
        }
    }

    /// When a run may start next. `None` if that is not a matter of time.
    pub(super) fn next_start(&self) -> Option<Due> {
        if self.is_running() || self.is_stopped() {
            return None;
        }
        let scheduled = self.schedule.due().filter(|_| self.mode == Mode::Active);
        self.requests.front().copied().map(Due::at).or(scheduled)
    }

    /// Starts a run, if one is due.
    pub(super) fn start_run(&mut self, wall_now: SystemTime) -> Option<Tick> {
        self.next_start()?;
        let tick = match self.requests.pop_front() {
            Some(requested) => self.schedule.start_extra_run(requested),
            None => self.schedule.start_due_run()?,
        };
        self.running_since = Some(wall_now);
        Some(tick)
    }

    pub(super) fn record(&mut self, run: JobRun) {
        self.runs += 1;
        self.failures += u64::from(run.outcome.is_failure());
        self.last_run = Some(run);
    }

    pub(super) fn add_waiter(&mut self, waker: &Waker) {
        if !self.waiters.iter().any(|waiter| waiter.will_wake(waker)) {
            self.waiters.push(waker.clone());
        }
    }

    pub(super) fn status(&self, name: &str) -> JobStatus {
        let state = match self.mode {
            Mode::Stopped | Mode::Cancelled => JobState::Stopped,
            Mode::Paused => JobState::Paused,
            Mode::Active if self.schedule.is_finished() => JobState::Finished,
            Mode::Active => JobState::Active,
        };
        JobStatus {
            name: name.to_owned(),
            state,
            next_run: self.schedule.due_on_wall_clock().filter(|_| state == JobState::Active),
            running_since: self.running_since,
            last_run: self.last_run.clone(),
            runs: self.runs,
            failures: self.failures,
        }
    }
}
