//! All that changes about a job in this process.

use super::life::Token;
use super::outcome::JobOutcome;
use super::retry::Retry;
use super::status::{JobState, JobStatus};
use super::timeline::Timeline;
use crate::api::TimerHandle;
use crate::trigger::{Due, Tick};
use std::task::Waker;
use std::time::{Duration, Instant, SystemTime};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Options {
    pub(super) timeout: Option<Duration>,
    pub(super) retry: Option<Retry>,
    pub(super) start_within: Option<Duration>,
}

pub(super) struct LiveState {
    pub(super) timeline: Box<dyn Timeline>,
    pub(super) options: Options,
    /// Set from when the job's task fires until it has been told its next deadline. A change in
    /// between need not make it fire again.
    pub(super) task_is_awake: bool,
    pub(super) task_has_fired: bool,
    /// Set until the hooks have heard of the run too, so that neither the next run nor the end of a
    /// stop comes before that.
    pub(super) running: Option<Running>,
    /// Those who wait for the job to become idle, or for its run to be aborted.
    pub(super) waiters: Vec<Waker>,
    /// Failures outside any run, which the task is to report.
    pub(super) unreported: Vec<JobOutcome>,
    /// No run starts any more. One in progress goes on.
    is_stopped: bool,
}

pub(super) struct Running {
    pub(super) tick: Tick,
    pub(super) since: SystemTime,
    pub(super) token: Token,
    /// Set from the start of the body to its end.
    pub(super) limit: Option<Instant>,
    /// It has gone on past that limit, and has been reported for it.
    pub(super) has_overrun: bool,
    /// Why the run has to end now.
    pub(super) abort: Option<JobOutcome>,
    /// The closure's task, if it does not run in the job's own.
    pub(super) own_task: Option<TimerHandle>,
}

impl LiveState {
    pub(super) fn new(timeline: Box<dyn Timeline>, options: Options) -> Self {
        Self {
            timeline,
            options,
            task_is_awake: false,
            task_has_fired: false,
            running: None,
            waiters: Vec::new(),
            unreported: Vec::new(),
            is_stopped: false,
        }
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    pub(super) fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub(super) fn is_idle(&self) -> bool {
        !self.is_running() && self.timeline.is_saved()
    }

    pub(super) fn abort(&self) -> Option<&JobOutcome> {
        self.running.as_ref()?.abort.as_ref()
    }

    /// False if it was stopped already.
    pub(super) fn stop(&mut self) -> bool {
        let was_live = !std::mem::replace(&mut self.is_stopped, true);
        if was_live {
            self.timeline.close();
        }
        was_live
    }

    /// When the task has something to do next. `None` if that is not a matter of time.
    pub(super) fn next_start(&mut self, now: Instant) -> Option<Due> {
        let may_start = !self.is_running() && !self.is_stopped;
        let next = may_start.then(|| self.timeline.next_start()).flatten();
        self.unreported.extend(self.timeline.take_failure());
        if self.unreported.is_empty() { next } else { Some(Due::at(now)) }
    }

    pub(super) fn add_waiter(&mut self, waker: &Waker) {
        if !self.waiters.iter().any(|waiter| waiter.will_wake(waker)) {
            self.waiters.push(waker.clone());
        }
    }

    pub(super) fn status(&mut self, name: &str) -> JobStatus {
        let mut status = self.timeline.status(name);
        status.running_since = status.running_since.or(self.running.as_ref().map(|run| run.since));
        if self.is_stopped {
            (status.state, status.next_run, status.next_retry) = (JobState::Stopped, None, None);
        }
        status
    }
}
