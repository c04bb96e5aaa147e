//! Defining a job.

use super::error::{JobError, JobErrorKind};
use super::job::Job;
use super::life::NewTrigger;
use super::limit::Permit;
use super::local::Local;
use super::lock;
use super::members::NamedJob;
use super::outcome::JobResult;
use super::registry::Jobs;
use super::retry::Retry;
use super::run::Run;
use super::state::{LiveState, Options};
use super::task::{self, Perform};
use super::timeline::{Definition, Timeline, TriggerOrigin};
use crate::api::TimerHandle;
use crate::trigger::{Tick, Trigger};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;
use std::{fmt, mem};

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

impl Jobs {
    /// Begins to define a job that runs whenever `trigger` says.
    ///
    /// ```
    /// use shardwheel::{FixedDelay, Jobs, Retry};
    /// use std::time::Duration;
    ///
    /// # async fn send_invoices(key: std::time::SystemTime) -> std::io::Result<()> { Ok(()) }
    /// # let jobs = Jobs::new(shardwheel::global()).with_spawner(futures_executor::block_on);
    /// let minute = Duration::from_secs(60);
    /// jobs.job("invoices", FixedDelay::new(minute, 60 * minute))
    ///     .timeout(5 * minute)
    ///     .retry(Retry::exponential(minute, 4))
    ///     .run_async(|tick| async move { send_invoices(tick.scheduled_wall()).await })?;
    /// # Ok::<(), shardwheel::JobError>(())
    /// ```
    pub fn job(&self, name: impl Into<String>, trigger: impl Trigger) -> JobBuilder<'_> {
        JobBuilder {
            jobs: self,
            name: name.into(),
            trigger: Box::new(trigger),
            options: Options::default(),
            is_paused: false,
            replaces: false,
        }
    }

    /// Adds a job with no options. It is short for [`job`](Self::job) and [`run`](JobBuilder::run).
    ///
    /// # Errors
    /// As [`JobBuilder::run`].
    pub fn add<F, R>(
        &self,
        name: impl Into<String>,
        trigger: impl Trigger,
        body: F,
    ) -> Result<Job, JobError>
    where
        F: FnMut(&Tick) -> R + Send + 'static,
        R: JobResult,
    {
        self.job(name, trigger).run(body)
    }

    /// Adds an async job with no options. Unlike [`run_async`](JobBuilder::run_async), it only lends
    /// the tick to the body.
    ///
    /// # Errors
    /// As [`JobBuilder::run_async`].
    pub fn add_async<F, Fut>(
        &self,
        name: impl Into<String>,
        trigger: impl Trigger,
        mut body: F,
    ) -> Result<Job, JobError>
    where
        F: FnMut(&Tick) -> Fut + Send + 'static,
        Fut: Future<Output: JobResult> + Send + 'static,
    {
        self.job(name, trigger).run_async(move |tick| body(&tick))
    }

    /// Like [`add_async`](Self::add_async), with a [time limit](JobBuilder::timeout).
    ///
    /// # Errors
    /// As [`JobBuilder::run_async`].
    pub fn add_async_with_timeout<F, Fut>(
        &self,
        name: impl Into<String>,
        trigger: impl Trigger,
        limit: Duration,
        mut body: F,
    ) -> Result<Job, JobError>
    where
        F: FnMut(&Tick) -> Fut + Send + 'static,
        Fut: Future<Output: JobResult> + Send + 'static,
    {
        self.job(name, trigger).timeout(limit).run_async(move |tick| body(&tick))
    }
}

impl JobBuilder<'_> {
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
        if let Some(named) = members.by_name.get(&name).cloned() {
            drop(members);
            if !replaces {
                return Err(error(JobErrorKind::DuplicateName));
            }
            return redefine(named, trigger, options, Box::new(perform)).map_err(error);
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
        let (owner, state) = (Arc::downgrade(&jobs.members), LiveState::new(timeline, options));
        let job =
            Job::new(name.clone(), jobs.scheduler.clone(), owner, jobs.hooks.clone(), state, task);
        let scheduled = task::schedule(&job, perform);
        if let Ok(next_body) = &scheduled {
            let named = NamedJob { job: job.clone(), next_body: Weak::clone(next_body) };
            members.by_name.insert(name.clone(), named);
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

/// Gives a job that exists another trigger, other options and another body.
fn redefine(
    NamedJob { job, next_body }: NamedJob,
    trigger: NewTrigger,
    options: Options,
    body: Perform,
) -> Result<Job, JobErrorKind> {
    // Swapped, so that the user's destructors run outside the job's lock.
    let (next_body, mut body, mut trigger) = (next_body.upgrade(), Some(body), Some(trigger));
    job.update(|state| {
        let next_body = next_body.as_ref().filter(|_| !state.is_stopped());
        let next_body = next_body.ok_or(JobErrorKind::Stopped)?;
        let origin = TriggerOrigin::Declared { start_within: options.start_within };
        state.timeline.set_trigger(&mut trigger, origin)?;
        state.options = options;
        mem::swap(&mut *lock(next_body), &mut body);
        Ok(job.clone())
    })
}

impl fmt::Debug for JobBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("JobBuilder");
        fields.field("name", &self.name).field("trigger", &self.trigger.text());
        fields.field("options", &self.options).finish_non_exhaustive()
    }
}
