//! The set of named jobs.

use super::error::{JobError, JobErrorKind};
use super::job::{FailureHook, Job, Members, lock};
use super::outcome::{JobOutcome, JobResult};
use super::run::Run;
use super::schedule::Schedule;
use super::status::JobStatus;
use super::stop::StopJobs;
use super::task;
use crate::api::Scheduler;
use crate::trigger::{Tick, Trigger};
use std::fmt;
use std::io::{self, Write};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// One run of an async job, as a [spawner](Jobs::with_spawner) gets it.
pub type JobFuture = Pin<Box<dyn Future<Output = ()> + Send>>;

/// Named jobs that can be paused, rescheduled and watched.
///
/// A job never overlaps itself. An error or a panic is recorded and [reported](Self::on_failure), and
/// the job goes on.
///
/// Clones share the jobs. Dropping them leaves the jobs running, until the engine stops: then no run
/// starts any more, and async runs in progress are dropped. Call [`stop`](Self::stop) first to let
/// those finish.
///
/// ```
/// use shardwheel::{Engine, FixedRate, Jobs};
/// use std::time::Duration;
///
/// let engine = Engine::new()?;
/// let jobs = Jobs::new(&engine);
/// let minute = Duration::from_secs(60);
/// jobs.add("heartbeat", FixedRate::new(minute, minute), |_| println!("alive"))?;
/// jobs.add("disk", FixedRate::new(minute, 10 * minute), |_| std::fs::metadata("."))?;
///
/// for job in jobs.list() {
///     println!("{} is {}, and has failed {} times", job.name, job.state, job.failures);
/// }
/// jobs.stop(Duration::from_secs(30)).wait()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Jobs {
    scheduler: Scheduler,
    members: Arc<Mutex<Members>>,
    spawner: Option<Arc<dyn Fn(JobFuture) + Send + Sync>>,
    on_failure: FailureHook,
}

impl Jobs {
    /// An empty set, whose jobs run on the engine of `scheduler`.
    pub fn new(scheduler: &Scheduler) -> Self {
        let on_failure = Arc::new(print_failure);
        Self { scheduler: scheduler.clone(), members: Arc::default(), spawner: None, on_failure }
    }

    /// Sets how the async jobs that are added from here on get onto your runtime.
    ///
    /// `spawn` is called on a thread of the engine, once for each run. If the runtime drops the
    /// future, the run counts as [cancelled](JobOutcome::Cancelled).
    ///
    /// ```
    /// let jobs = shardwheel::Jobs::new(shardwheel::global()).with_spawner(|run| {
    ///     std::thread::spawn(|| futures_executor::block_on(run));
    /// });
    /// ```
    #[must_use]
    pub fn with_spawner(self, spawn: impl Fn(JobFuture) + Send + Sync + 'static) -> Self {
        Self { spawner: Some(Arc::new(spawn)), ..self }
    }

    /// Has the async jobs that are added from here on run on a tokio runtime.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() {
    /// use tokio::runtime::Handle;
    ///
    /// let jobs = shardwheel::Jobs::new(shardwheel::global()).with_tokio(Handle::current());
    /// # }
    /// ```
    #[cfg(feature = "tokio")]
    #[must_use]
    pub fn with_tokio(self, runtime: tokio::runtime::Handle) -> Self {
        self.with_spawner(move |run| drop(runtime.spawn(run)))
    }

    /// Sets who hears of the [failures](JobOutcome::is_failure) of the jobs that are added from here
    /// on. By default each failure is one line on standard error.
    ///
    /// `hook` is called where the run ended, when its status has been recorded. The job's next run
    /// waits for it.
    ///
    /// ```
    /// let jobs = shardwheel::Jobs::new(shardwheel::global()).on_failure(|job, outcome| {
    ///     eprintln!("{} {outcome}", job.name());
    ///     if job.status().failures >= 10 {
    ///         job.pause();
    ///     }
    /// });
    /// ```
    #[must_use]
    pub fn on_failure(self, hook: impl Fn(&Job, &JobOutcome) + Send + Sync + 'static) -> Self {
        Self { on_failure: Arc::new(hook), ..self }
    }

    /// Adds a job that runs `body` on the engine's threads whenever `trigger` says. It may block.
    ///
    /// # Errors
    /// If the name is taken, the trigger has a zero period or no first run, the engine is at its
    /// capacity, or the jobs or the engine have been stopped.
    pub fn add<F, R>(
        &self,
        name: impl Into<String>,
        trigger: impl Trigger,
        mut body: F,
    ) -> Result<Job, JobError>
    where
        F: FnMut(&Tick) -> R + Send + 'static,
        R: JobResult,
    {
        self.insert(name.into(), Box::new(trigger), move |run| run.call(&mut body))
    }

    /// Adds a job that runs the future of `body` on your runtime whenever `trigger` says. A run lasts
    /// until that future is ready. Inside it, the jobs' scheduler is the [current](Scheduler::current) one.
    ///
    /// ```
    /// use shardwheel::{FixedDelay, Jobs};
    /// use std::time::Duration;
    ///
    /// async fn refresh_prices() -> std::io::Result<()> {
    ///     Ok(())
    /// }
    ///
    /// # let jobs = Jobs::new(shardwheel::global()).with_spawner(futures_executor::block_on);
    /// let pause = FixedDelay::new(Duration::ZERO, Duration::from_secs(30));
    /// jobs.add_async("prices", pause, |_| refresh_prices())?;
    /// # Ok::<(), shardwheel::JobError>(())
    /// ```
    ///
    /// # Errors
    /// As [`add`](Self::add), and if no [spawner](Self::with_spawner) has been set.
    pub fn add_async<F, Fut>(
        &self,
        name: impl Into<String>,
        trigger: impl Trigger,
        body: F,
    ) -> Result<Job, JobError>
    where
        F: FnMut(&Tick) -> Fut + Send + 'static,
        Fut: Future<Output: JobResult> + Send + 'static,
    {
        self.add_async_with_timeout(name, trigger, Duration::MAX, body)
    }

    /// Like [`add_async`](Self::add_async), but a run that lasts for `limit` is dropped, and counts
    /// as [timed out](JobOutcome::TimedOut).
    ///
    /// # Errors
    /// As [`add_async`](Self::add_async).
    pub fn add_async_with_timeout<F, Fut>(
        &self,
        name: impl Into<String>,
        trigger: impl Trigger,
        limit: Duration,
        body: F,
    ) -> Result<Job, JobError>
    where
        F: FnMut(&Tick) -> Fut + Send + 'static,
        Fut: Future<Output: JobResult> + Send + 'static,
    {
        let name = name.into();
        let Some(spawn) = self.spawner.clone() else {
            return Err(JobError::new(&name, JobErrorKind::NoSpawner));
        };
        let body = Arc::new(Mutex::new(body));
        let perform = move |run: Run| spawn(Box::pin(run.drive(Arc::clone(&body), limit)));
        self.insert(name, Box::new(trigger), perform)
    }

    /// The job with that name.
    pub fn get(&self, name: &str) -> Option<Job> {
        lock(&self.members).by_name.get(name).cloned()
    }

    /// The status of every job, in the order of their names.
    pub fn list(&self) -> Vec<JobStatus> {
        lock(&self.members).by_name.values().map(Job::status).collect()
    }

    /// Stops every job for good. No run starts after this call, and those in progress get `grace` to
    /// end. The jobs stay in the [`list`](Self::list), and the engine goes on.
    ///
    /// The result is ready as soon as no run is in progress. If the deadline comes first, it is an error
    /// that names the jobs. Their async runs are then dropped, and their closures are
    /// [`interrupted`](crate::interrupted), with no further wait for either.
    ///
    /// ```
    /// # futures_executor::block_on(async {
    /// # let jobs = shardwheel::Jobs::new(shardwheel::global());
    /// if let Err(unfinished) = jobs.stop(std::time::Duration::from_secs(30)).await {
    ///     eprintln!("{unfinished}");
    /// }
    /// # });
    /// ```
    pub fn stop(&self, grace: Duration) -> StopJobs {
        let mut members = lock(&self.members);
        members.stopped = true;
        let jobs: Vec<_> = members.by_name.values().chain(&members.removed).cloned().collect();
        drop(members);
        // All are stopped before the first body is dropped, which may take any time.
        jobs.iter().for_each(|job| job.state().stop());
        jobs.iter().for_each(Job::wake_task);
        StopJobs::new(jobs, self.scheduler.sleep(grace))
    }

    fn insert(
        &self,
        name: String,
        trigger: Box<dyn Trigger>,
        perform: impl FnMut(Run) + Send + 'static,
    ) -> Result<Job, JobError> {
        let schedule =
            Schedule::new(&self.scheduler, trigger).map_err(|kind| JobError::new(&name, kind))?;
        let (members, on_failure) = (Arc::downgrade(&self.members), Arc::clone(&self.on_failure));
        let job = Job::new(name, self.scheduler.clone(), schedule, members, on_failure);

        let mut members = lock(&self.members);
        if members.stopped {
            return Err(JobError::new(job.name(), JobErrorKind::Stopped));
        }
        if members.by_name.contains_key(job.name()) {
            return Err(JobError::new(job.name(), JobErrorKind::DuplicateName));
        }
        let scheduled = task::schedule(&job, perform);
        if scheduled.is_ok() {
            members.by_name.insert(job.name().to_owned(), job.clone());
        }
        // A refusal holds the body, whose destructor may call these jobs.
        drop(members);
        scheduled.map_err(|refused| JobError::new(job.name(), refused.kind()))?;

        // A run that ended before the job had the handle of its task could not wake that task.
        if job.state().has_ever_run() {
            job.wake_task();
        }
        Ok(job)
    }
}

impl fmt::Debug for Jobs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Jobs").field(&self.list()).finish()
    }
}

fn print_failure(job: &Job, outcome: &JobOutcome) {
    // Unlike `eprintln!`, this does not panic if nobody reads the stream.
    let _ = writeln!(io::stderr(), "shardwheel: the job {:?} {outcome}", job.name());
}
