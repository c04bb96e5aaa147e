//! The set of named jobs.

use super::job::{Job, JobHooks};
use super::limit::Limit;
use super::lock;
use super::members::Members;
use super::outcome::JobOutcome;
use super::status::{JobRun, JobStatus};
use super::stop::StopJobs;
use super::store::{Replica, Store, SyncJobs};
use crate::api::Scheduler;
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
    pub(super) scheduler: Scheduler,
    pub(super) members: Arc<Mutex<Members>>,
    pub(super) spawner: Option<Arc<dyn Fn(JobFuture) + Send + Sync>>,
    pub(super) store: Option<Arc<Replica>>,
    pub(super) replica: Arc<str>,
    pub(super) limit: Option<Arc<Limit>>,
    pub(super) hooks: JobHooks,
}

impl Jobs {
    /// An empty set, whose jobs run on the engine of `scheduler`.
    pub fn new(scheduler: &Scheduler) -> Self {
        let hooks = JobHooks { on_run: Arc::new(|_, _| ()), on_failure: Arc::new(print_failure) };
        let (scheduler, members) = (scheduler.clone(), Arc::default());
        let replica = format!("{}:{}", crate::os::host_name(), std::process::id()).into();
        Self { scheduler, members, spawner: None, store: None, replica, limit: None, hooks }
    }

    /// Shares the jobs that are added from here on with every replica on the same database. Each
    /// scheduled time is then run by one of them. The module [`store`](super::store) has the promises.
    ///
    /// This starts a thread, which does all the work with the database. Nothing here waits for it.
    ///
    /// # Panics
    /// If the system refuses that thread.
    #[must_use]
    pub fn with_store(self, store: impl Store) -> Self {
        Self { store: Some(Arc::new(Replica::start(Box::new(store), &self.scheduler))), ..self }
    }

    /// Sets what [`JobStatus::running_on`] calls this process, for the jobs that are added from here on.
    /// The default is the machine's name and the process's ID, as in `web-3:4711`.
    #[must_use]
    pub fn with_replica_name(self, name: &str) -> Self {
        Self { replica: name.into(), ..self }
    }

    /// Lets at most `runs` of the jobs that are added from here on run at once in this process.
    ///
    /// The others wait for their turn, and with a [store](Self::with_store) any replica that has room
    /// may run them meanwhile. With zero, this process runs none of them.
    ///
    /// ```
    /// let jobs = shardwheel::Jobs::new(shardwheel::global()).max_running(4);
    /// ```
    #[must_use]
    pub fn max_running(self, runs: usize) -> Self {
        Self { limit: Some(Limit::new(runs)), ..self }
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
    /// waits for it. It also hears of a trigger's panic, of a body that goes on past its time limit, and
    /// once for each job of a store that fails. Those calls may come during a run.
    ///
    /// ```
    /// let jobs = shardwheel::Jobs::new(shardwheel::global()).on_failure(|job, outcome| {
    ///     eprintln!("{} {outcome}", job.name());
    ///     if job.status().consecutive_failures >= 10 {
    ///         job.pause();
    ///     }
    /// });
    /// ```
    #[must_use]
    pub fn on_failure(mut self, hook: impl Fn(&Job, &JobOutcome) + Send + Sync + 'static) -> Self {
        self.hooks.on_failure = Arc::new(hook);
        self
    }

    /// Sets who hears of every run that ends in this process, of the jobs that are added from here on.
    /// `hook` is called as that of [`on_failure`](Self::on_failure) is, and just before it.
    #[must_use]
    pub fn on_run(mut self, hook: impl Fn(&Job, &JobRun) + Send + Sync + 'static) -> Self {
        self.hooks.on_run = Arc::new(hook);
        self
    }

    /// The job with that name.
    pub fn get(&self, name: &str) -> Option<Job> {
        lock(&self.members).by_name.get(name).map(|named| named.job.clone())
    }

    /// The status of every job, in the order of their names.
    pub fn list(&self) -> Vec<JobStatus> {
        lock(&self.members).by_name.values().map(|named| named.job.status()).collect()
    }

    /// Waits until the [store](Self::with_store) has all that was done to these jobs before the call,
    /// and their status has all that other replicas had saved by then. Without a store it is ready.
    ///
    /// If the store fails, the result says why. The changes are then saved when it is back.
    pub fn sync(&self) -> SyncJobs {
        self.store.as_ref().map_or_else(SyncJobs::ready, |store| store.sync())
    }

    /// Stops every job for good. No run starts after this call, and those in progress get `grace` to
    /// end, which their ticks [tell them](crate::Tick::is_stopping). The jobs stay in the
    /// [`list`](Self::list), and the engine goes on. So do the other replicas of a store.
    ///
    /// The result is ready as soon as no run is in progress, and a store has all their changes. If the
    /// deadline comes first, async runs are dropped and closures are
    /// [`interrupted`](crate::interrupted). A store then gets up to 2 s more to save that, so that
    /// other replicas can take over at once. The error names the jobs that were still running, and
    /// those whose changes were not saved.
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
        let jobs = members.all();
        drop(members);
        // All are stopped before the first body is dropped, which may take any time.
        jobs.iter().for_each(|job| _ = job.state().stop());
        jobs.iter().for_each(Job::wake_task);
        StopJobs::new(jobs, self.scheduler.sleep_outside_runtimes(grace))
    }
}

impl fmt::Debug for Jobs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Jobs").field(&self.list()).finish()
    }
}

fn print_failure(job: &Job, outcome: &JobOutcome) {
    // An error's text must not pass for further lines of the log.
    let escape =
        |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    let outcome: String = outcome.to_string().chars().map(escape).collect();
    // Unlike `eprintln!`, this does not panic if nobody reads the stream.
    let _ = writeln!(io::stderr(), "shardwheel: the job {:?} {outcome}", job.name());
}
