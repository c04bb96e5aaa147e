//! Waiting for the runs in progress when the jobs are stopped.

use super::block_on;
use super::job::Job;
use crate::time::Sleep;
use std::error::Error;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// The end of the runs in progress, to `.await` or to [`wait`](Self::wait) for. Made by
/// [`Jobs::stop`](crate::Jobs::stop).
///
/// If it is dropped, the jobs stay stopped and their runs in progress have no deadline.
#[derive(Debug)]
#[must_use = "await this or call `wait`, or else the runs in progress have no deadline"]
pub struct StopJobs {
    jobs: Vec<Job>,
    deadline: Sleep,
}

impl StopJobs {
    pub(super) fn new(jobs: Vec<Job>, deadline: Sleep) -> Self {
        Self { jobs, deadline }
    }

    /// Blocks until no run is in progress, or until the deadline. In async code, `.await` instead.
    ///
    /// # Errors
    /// Names the jobs that were still running at the deadline.
    pub fn wait(self) -> Result<(), UnfinishedJobs> {
        block_on(self)
    }
}

impl Future for StopJobs {
    type Output = Result<(), UnfinishedJobs>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let is_busy =
            |job: &Job| job.poll_until(context, |state| state.is_idle().then_some(())).is_pending();
        // Waiting for one job at a time keeps the whole wait linear.
        while self.jobs.last().is_some_and(|job| !is_busy(job)) {
            self.jobs.pop();
        }
        if self.jobs.is_empty() {
            return Poll::Ready(Ok(()));
        }
        ready!(Pin::new(&mut self.deadline).poll(context));
        self.jobs.retain(|job| !job.state().is_idle());
        if self.jobs.is_empty() {
            return Poll::Ready(Ok(()));
        }
        self.jobs.iter().for_each(Job::interrupt);
        let names = self.jobs.iter().map(|job| job.name().to_owned()).collect();
        Poll::Ready(Err(UnfinishedJobs { names }))
    }
}

/// Some runs had not ended by the deadline of [`Jobs::stop`](crate::Jobs::stop).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnfinishedJobs {
    names: Vec<String>,
}

impl UnfinishedJobs {
    /// The names of their jobs.
    pub fn names(&self) -> &[String] {
        &self.names
    }
}

impl fmt::Display for UnfinishedJobs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "these jobs were still running at the deadline: {}", self.names.join(", "))
    }
}

impl Error for UnfinishedJobs {}
