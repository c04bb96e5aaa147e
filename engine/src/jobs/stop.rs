//! Waiting for the runs in progress when the jobs are stopped.

use super::block_on;
use super::job::Job;
use crate::time::Sleep;
use std::error::Error;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

/// The end of the runs in progress, to `.await` or to [`wait`](Self::wait) for. Made by
/// [`Jobs::stop`](crate::Jobs::stop).
///
/// If it is dropped, the jobs stay stopped and their runs in progress have no deadline.
#[derive(Debug)]
#[must_use = "await this or call `wait`, or else the runs in progress have no deadline"]
pub struct StopJobs {
    jobs: Vec<Job>,
    deadline: Sleep,
    /// The jobs that were running when the grace ran out. `None` until then.
    overdue: Option<Vec<String>>,
}

/// How long after the grace a store gets to save the runs that were cut short, and other changes.
const TIME_TO_SAVE: Duration = Duration::from_secs(2);

impl StopJobs {
    pub(super) fn new(jobs: Vec<Job>, deadline: Sleep) -> Self {
        Self { jobs, deadline, overdue: None }
    }

    /// Blocks until no run is in progress, or until the deadline. In async code, `.await` instead.
    ///
    /// # Errors
    /// Names the jobs that were still running at the deadline, and those with unsaved changes.
    pub fn wait(self) -> Result<(), UnfinishedJobs> {
        block_on(self)
    }

    /// Ready when every job is idle, or at the deadline.
    fn poll_idle(&mut self, context: &mut Context<'_>) -> Poll<()> {
        let is_busy =
            |job: &Job| job.poll_until(context, |state| state.is_idle().then_some(())).is_pending();
        // Waiting for one job at a time keeps the whole wait linear.
        while self.jobs.last().is_some_and(|job| !is_busy(job)) {
            self.jobs.pop();
        }
        if self.jobs.is_empty() {
            Poll::Ready(())
        } else {
            Pin::new(&mut self.deadline).poll(context)
        }
    }

    /// Cuts the runs short, and goes on to wait only for what a store has yet to save.
    fn end_grace(&mut self) {
        let running: Vec<_> = self.jobs.iter().filter(|job| job.state().is_running()).collect();
        running.iter().for_each(|job| job.interrupt());
        self.overdue = Some(running.iter().map(|job| job.name().to_owned()).collect());
        self.jobs.retain(|job| !job.state().timeline.is_saved());
        if let Some(job) = self.jobs.first() {
            self.deadline = job.scheduler().sleep_outside_runtimes(TIME_TO_SAVE);
        }
    }
}

impl Future for StopJobs {
    type Output = Result<(), UnfinishedJobs>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if self.overdue.is_none() {
            ready!(self.poll_idle(context));
            self.end_grace();
        }
        ready!(self.poll_idle(context));
        self.jobs.retain(|job| !job.state().timeline.is_saved());
        let running = self.overdue.clone().unwrap_or_default();
        if running.is_empty() && self.jobs.is_empty() {
            return Poll::Ready(Ok(()));
        }
        let unsaved = self.jobs.iter().map(|job| job.name().to_owned()).collect();
        let cause = self.jobs.iter().find_map(|job| job.status().error);
        Poll::Ready(Err(UnfinishedJobs { running, unsaved, cause }))
    }
}

/// Some runs had not ended by the deadline of [`Jobs::stop`](crate::Jobs::stop), or a store lacks
/// some changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnfinishedJobs {
    running: Vec<String>,
    unsaved: Vec<String>,
    /// The store's error, if it has given one.
    cause: Option<String>,
}

impl UnfinishedJobs {
    /// The names of the jobs that were still running at the deadline.
    pub fn names(&self) -> &[String] {
        &self.running
    }

    /// The names of the jobs whose store lacks a change, such as a pause or the end of a run. It is
    /// lost if the process ends now.
    pub fn unsaved(&self) -> &[String] {
        &self.unsaved
    }
}

impl fmt::Display for UnfinishedJobs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists = [
            ("were still running at the deadline", &self.running),
            ("have changes that were not saved", &self.unsaved),
        ];
        let mut separator = "";
        for (what, names) in lists.into_iter().filter(|(_, names)| !names.is_empty()) {
            write!(f, "{separator}these jobs {what}: {}", names.join(", "))?;
            separator = "; ";
        }
        self.cause.iter().try_for_each(|cause| write!(f, " ({cause})"))
    }
}

impl Error for UnfinishedJobs {}
