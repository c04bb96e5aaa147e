//! The handle of one job.

use super::error::{JobError, JobErrorKind};
use super::life::{NewTrigger, Operation};
use super::outcome::JobOutcome;
use super::state::LiveState;
use super::status::{JobRun, JobState, JobStatus};
use super::timeline::{Timeline, TriggerOrigin};
use super::{lock, wake};
use crate::api::{Scheduler, TimerHandle};
use crate::trigger::Trigger;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};
use std::task::{Context, Poll};
use std::time::Duration;
use std::{fmt, mem};

/// A named job, from [`Jobs::job`], [`Jobs::add`] or [`Jobs::get`].
///
/// It is cheap to clone, and dropping it leaves the job as it is. Every method works from any thread
/// and at any moment, also in the job's own body, and none waits for a run. The job's trigger is the
/// exception: it is asked under the job's lock, so it must not call the job or its `Jobs`.
///
/// No method waits for a [store](crate::Jobs::with_store) either. Each answers from what this replica last
/// saw, and its change is saved in the background. [`Jobs::sync`] waits for that.
///
/// ```
/// use shardwheel::{Engine, FixedRate, Jobs};
/// use std::time::{Duration, UNIX_EPOCH};
///
/// let engine = Engine::builder().build_virtual(UNIX_EPOCH)?;
/// let hour = Duration::from_secs(3600);
/// let job = Jobs::new(&engine).add("backup", FixedRate::new(hour, hour), |_| println!("saved"))?;
///
/// job.pause();
/// engine.advance(hour * 5 / 2);
/// job.resume();
/// assert_eq!(job.status().runs, 0);
/// assert_eq!(job.status().next_run, Some(UNIX_EPOCH + 3 * hour));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// [`Jobs::job`]: crate::Jobs::job
/// [`Jobs::add`]: crate::Jobs::add
/// [`Jobs::get`]: crate::Jobs::get
/// [`Jobs::sync`]: crate::Jobs::sync
#[derive(Clone)]
pub struct Job(Arc<JobInner>);

pub(super) struct WeakJob(Weak<JobInner>);

struct JobInner {
    name: String,
    scheduler: Scheduler,
    owner: Weak<dyn JobOwner>,
    hooks: JobHooks,
    task: Arc<OnceLock<TimerHandle>>,
    state: Mutex<LiveState>,
}

/// The set in which a job has its name.
pub(super) trait JobOwner: Send + Sync {
    /// Stops `job` and frees its name, in one step. False if it was stopped already.
    fn remove(&self, job: &Job) -> bool;
}

type Hook<T> = Arc<dyn Fn(&Job, &T) + Send + Sync>;

#[derive(Clone)]
pub(super) struct JobHooks {
    pub(super) on_run: Hook<JobRun>,
    pub(super) on_failure: Hook<JobOutcome>,
}

impl Job {
    /// The name that it was added with.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its state, its next and its last run, and its counts.
    pub fn status(&self) -> JobStatus {
        self.state().status(self.name())
    }

    /// Keeps the trigger from starting runs, and holds their retries, until [`resume`](Self::resume).
    /// A run in progress goes on.
    ///
    /// Returns false if the job was paused already, or is stopped.
    pub fn pause(&self) -> bool {
        self.apply(Operation::Pause).is_some_and(|before| before != JobState::Paused)
    }

    /// Goes on at the trigger's next time after now. The runs that were missed are not made up for,
    /// but a retry that fell due in the pause starts now.
    ///
    /// Returns false if the job was not paused.
    pub fn resume(&self) -> bool {
        self.apply(Operation::Resume) == Some(JobState::Paused)
    }

    /// Adds one run, which starts now or else after the run in progress. The schedule stays as it is,
    /// and a paused job stays paused.
    ///
    /// Returns false if the job is stopped.
    pub fn run_now(&self) -> bool {
        self.operate(|timeline| timeline.apply(Operation::RunNow)).is_some()
    }

    /// Replaces the trigger. The new one starts from now, as if the job had just been added. A run in
    /// progress goes on, and so does one that only waits out its jitter. A paused job stays paused.
    ///
    /// A trigger with the same [text](Trigger::text) as the one in force changes nothing, unless the
    /// job is finished.
    ///
    /// # Errors
    /// If the trigger has a zero period or could never run, or the job is stopped. In a store, also
    /// if other replicas could not rebuild the trigger from its text. Nothing changes then.
    pub fn reschedule(&self, trigger: impl Trigger) -> Result<(), JobError> {
        let error = |kind| JobError::new(self.name(), kind);
        let new = NewTrigger::check(Box::new(trigger), self.scheduler().shared.clock());
        let mut new = Some(new.map_err(error)?);
        let result =
            self.operate(|timeline| timeline.set_trigger(&mut new, TriggerOrigin::Rescheduled));
        result.unwrap_or(Err(JobErrorKind::Stopped)).map_err(error)
    }

    /// Stops the job for good, and frees its name. A run in progress goes on to its end.
    ///
    /// In a store, only this replica stops running the job. The others go on, and its row stays.
    ///
    /// Returns false if the job was stopped already.
    pub fn remove(&self) -> bool {
        let was_live = match self.0.owner.upgrade() {
            Some(owner) => owner.remove(self),
            None => self.state().stop(),
        };
        self.wake_task();
        was_live
    }
}

impl Job {
    pub(super) fn new(
        name: String,
        scheduler: Scheduler,
        owner: Weak<dyn JobOwner>,
        hooks: JobHooks,
        state: LiveState,
        task: Arc<OnceLock<TimerHandle>>,
    ) -> Self {
        Self(Arc::new(JobInner { name, scheduler, owner, hooks, task, state: Mutex::new(state) }))
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn downgrade(&self) -> WeakJob {
        WeakJob(Arc::downgrade(&self.0))
    }

    pub(super) fn scheduler(&self) -> &Scheduler {
        &self.0.scheduler
    }

    pub(super) fn state(&self) -> MutexGuard<'_, LiveState> {
        lock(&self.0.state)
    }

    pub(super) fn report_run(&self, run: &JobRun) {
        (self.0.hooks.on_run)(self, run);
    }

    pub(super) fn report_failure(&self, failure: &JobOutcome) {
        #[cfg(feature = "tracing")]
        tracing::error!("the job {failure}");
        (self.0.hooks.on_failure)(self, failure);
    }

    /// Has the job's task report a failure, also during a run.
    pub(super) fn report_later(&self, failure: JobOutcome) {
        self.update(|state| state.unreported.push(failure));
    }

    pub(super) fn set_task(&self, task: TimerHandle) {
        self.0.task.get_or_init(|| task);
    }

    /// Returns the state before. `None` if the job is stopped.
    fn apply(&self, operation: Operation) -> Option<JobState> {
        self.operate(|timeline| {
            let before = timeline.status(self.name()).state;
            timeline.apply(operation);
            before
        })
    }

    /// `None` if the job is stopped.
    fn operate<R>(&self, change: impl FnOnce(&mut dyn Timeline) -> R) -> Option<R> {
        self.update(|state| (!state.is_stopped()).then(|| change(&mut *state.timeline)))
    }

    /// Changes the state, and has the task act on it.
    pub(super) fn update<R>(&self, change: impl FnOnce(&mut LiveState) -> R) -> R {
        let result = change(&mut self.state());
        self.wake_task();
        result
    }

    /// Makes the task look at the state. During a run that can wait, since the run ends with this too,
    /// but the body hears of a stop at once, and the hook of a failure.
    pub(super) fn wake_task(&self) {
        let state = self.state();
        let (is_stopped, is_running) = (state.is_stopped(), state.is_running());
        let will_look = state.task_is_awake || is_running && state.unreported.is_empty();
        let run = state.running.as_ref().filter(|_| is_stopped);
        let listeners = run.map(|run| run.tick.begin_stopping());
        drop(state);
        listeners.into_iter().flatten().for_each(wake);
        match self.0.task.get() {
            Some(task) if !will_look && is_stopped && !is_running => _ = task.cancel(),
            Some(task) if !will_look => _ = task.reset(Duration::ZERO),
            _ => {}
        }
    }

    pub(super) fn task(&self) -> Option<&TimerHandle> {
        self.0.task.get()
    }

    /// Ready when `look` finds something. It is tried again at each [`wake_waiters`](Self::wake_waiters).
    pub(super) fn poll_until<T>(
        &self,
        context: &Context<'_>,
        look: impl FnOnce(&LiveState) -> Option<T>,
    ) -> Poll<T> {
        let mut state = self.state();
        if let Some(found) = look(&state) {
            return Poll::Ready(found);
        }
        state.add_waiter(context.waker());
        Poll::Pending
    }

    pub(super) fn wake_waiters(&self) {
        let waiters = mem::take(&mut self.state().waiters);
        waiters.into_iter().for_each(wake);
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Job").field(&self.status()).finish()
    }
}

impl WeakJob {
    pub(super) fn upgrade(&self) -> Option<Job> {
        self.0.upgrade().map(Job)
    }

    pub(super) fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}
