//! Defining a job.

use super::error::{JobError, JobErrorKind};
use super::job::Job;
use super::life::NewTrigger;
use super::limit::Permit;
use super::local::Local;
use super::lock;
use super::outcome::JobResult;
use super::registry::Jobs;
use super::retry::Retry;
use super::run::Run;
use super::state::{LiveState, Options};
use super::task;
use super::timeline::{Definition, Timeline};
use crate::api::TimerHandle;
use crate::trigger::{Tick, Trigger};
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

/// A job that has yet to get its body. Made by [`Jobs::job`].
#[must_use = "the job is added only by `run` or `run_async`"]
pub struct JobBuilder<'a> {
    jobs: &'a Jobs,
    name: String,
    trigger: Box<dyn Trigger>,
    options: Options,
    is_paused: bool,
    replaces: bool,
}

impl<'a> JobBuilder<'a> {
    pub(super) fn new(jobs: &'a Jobs, name: String, trigger: Box<dyn Trigger>) -> Self {
        Self { jobs, name, trigger, options: Options::default(), is_paused: false, replaces: false }
    }

    /// Limits each attempt. One that takes longer has [timed out](crate::JobOutcome::TimedOut),
    /// whatever it returns.
    ///
    /// The limit counts from the start of the body. At the limit an async body is dropped, and a closure
    /// is [`interrupted`](crate::interrupted). One that goes on is reported as failed there and then,
    /// and the job has no other run until it ends.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.options.timeout = Some(limit);
        self
    }

    /// Skips a scheduled run that cannot start within `limit` of its time, jitter included. The
    /// [tick](Tick::skipped) of the next run counts it. Retries and manual runs are never skipped.
    ///
    /// ```
    /// use shardwheel::{FixedRate, Jobs};
    /// use std::time::Duration;
    ///
    /// let (jobs, hour) = (Jobs::new(shardwheel::global()), Duration::from_secs(3600));
    /// let nightly = FixedRate::new(hour, 24 * hour);
    /// jobs.job("vacuum", nightly).start_within(2 * hour).run(|_| println!("never at noon"))?;
    /// # Ok::<(), shardwheel::JobError>(())
    /// ```
    pub fn start_within(mut self, limit: Duration) -> Self {
        self.options.start_within = Some(limit);
        self
    }

    /// Tries again after a failure. By default the job waits for its next scheduled run.
    pub fn retry(mut self, retry: Retry) -> Self {
        self.options.retry = Some(retry);
        self
    }

    /// Starts the job [paused](Job::pause). A job that exists already, in a store or to be
    /// [replaced](Self::replace), stays as it is.
    pub fn paused(self) -> Self {
        Self { is_paused: true, ..self }
    }

    /// If the name is taken, redefines that job instead of failing. This is how to reload a
    /// configuration.
    ///
    /// The job keeps its status, its pause and its run in progress. Its later runs have the new body
    /// and options. Its schedule changes only if the trigger's [text](Trigger::text) differs from that
    /// of the last definition, so until then a [`reschedule`](Job::reschedule) stands. Another first
    /// delay is no difference.
    pub fn replace(self) -> Self {
        Self { replaces: true, ..self }
    }

    /// Adds the job. `body` runs on the engine's threads, and may block.
    ///
    /// # Errors
    /// If the name is taken, the trigger has a zero period or could never run, the engine is at its
    /// capacity, or the jobs or the engine have been stopped. With a store, also if the name or the
    /// trigger cannot be stored.
    pub fn run<F, R>(self, body: F) -> Result<Job, JobError>
    where
        F: FnMut(&Tick) -> R + Send + 'static,
        R: JobResult,
    {
        let body = Arc::new(Mutex::new(body));
        self.finish(move |run| run.call(&body))
    }

    /// Adds the job. The future of `body` runs on your runtime, and a run lasts until it is ready.
    /// Inside it, the jobs' scheduler is the [current](crate::Scheduler::current) one.
    ///
    /// The body owns its [`Tick`], so the future can keep it.
    ///
    /// # Errors
    /// As [`run`](Self::run), and if no [spawner](Jobs::with_spawner) has been set.
    pub fn run_async<F, Fut>(self, body: F) -> Result<Job, JobError>
    where
        F: FnMut(Tick) -> Fut + Send + 'static,
        Fut: Future<Output: JobResult> + Send + 'static,
    {
        let Some(spawn) = self.jobs.spawner.clone() else {
            return Err(JobError::new(&self.name, JobErrorKind::NoSpawner));
        };
        let body = Arc::new(Mutex::new(body));
        self.finish(move |run| spawn(Box::pin(run.drive(Arc::clone(&body)))))
    }

    fn finish(self, perform: impl FnMut(Run) + Send + 'static) -> Result<Job, JobError> {
        let Self { jobs, name, trigger, options, is_paused, replaces } = self;
        let error = |kind| JobError::new(&name, kind);
        let trigger = NewTrigger::check(trigger, jobs.scheduler.shared.clock()).map_err(error)?;
        if let Some(store) = &jobs.store {
            store.check(&name, &trigger).map_err(error)?;
        }

        let mut members = lock(&jobs.members);
        if members.stopped {
            return Err(error(JobErrorKind::Stopped));
        }
        if let Some(job) = members.by_name.get(&name).cloned() {
            drop(members);
            if !replaces {
                return Err(error(JobErrorKind::DuplicateName));
            }
            return job.redefine(trigger, options, Box::new(perform)).map(|()| job);
        }
        let (replica, start_within) = (Arc::clone(&jobs.replica), options.start_within);
        let (definition, limit) =
            (Definition { trigger, is_paused, start_within, replica }, jobs.limit.as_ref());
        let task = Arc::new(OnceLock::<TimerHandle>::new());
        let (timeline, enrolment): (Box<dyn Timeline>, _) = match &jobs.store {
            Some(store) => {
                let (timeline, enrolment) = store.timeline(definition, limit);
                (Box::new(timeline), Some(enrolment))
            }
            None => {
                let task = Arc::clone(&task);
                let permit =
                    Permit::new(limit, move || _ = task.get().map(|it| it.reset(Duration::ZERO)));
                (Box::new(Local::new(&jobs.scheduler, definition, permit)), None)
            }
        };
        let job = Job::new(name.clone(), jobs, LiveState::new(timeline, options), task);
        let scheduled = task::schedule(&job, perform);
        if scheduled.is_ok() {
            members.by_name.insert(name.clone(), job.clone());
            if let Some(enrolment) = enrolment {
                enrolment.complete(&job);
            }
        }
        // A refusal holds the body, whose destructor may call these jobs.
        drop(members);
        scheduled.map_err(|refused| error(refused.kind().into()))?;

        // Whatever has happened before the job had the handle of its task could not wake that task.
        if job.state().task_has_fired {
            job.task().map(|task| task.reset(Duration::ZERO));
        }
        Ok(job)
    }
}

impl fmt::Debug for JobBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("JobBuilder");
        fields.field("name", &self.name).field("trigger", &self.trigger.text());
        fields.field("options", &self.options).finish_non_exhaustive()
    }
}
