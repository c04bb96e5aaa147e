//! The handle of one job.

use super::error::{JobError, JobErrorKind};
use super::outcome::JobOutcome;
use super::schedule::Schedule;
use super::state::{Mode, State};
use super::status::JobStatus;
use crate::api::{Scheduler, TimerHandle};
use crate::trigger::Trigger;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{fmt, mem};

pub(super) type FailureHook = Arc<dyn Fn(&Job, &JobOutcome) + Send + Sync>;

/// The jobs of a [`Jobs`](crate::Jobs). Its lock is taken before that of a job, never after.
#[derive(Default)]
pub(super) struct Members {
    pub(super) by_name: BTreeMap<String, Job>,
    /// Removed during a run, which a stop still has to wait for.
    pub(super) removed: Vec<Job>,
    pub(super) stopped: bool,
}

/// A named job, from [`Jobs::add`](crate::Jobs::add) or [`Jobs::get`](crate::Jobs::get).
///
/// It is cheap to clone, and dropping it leaves the job as it is. Every method works from any thread
/// and at any moment, also in the job's own body, and none waits for a run. The job's trigger is the
/// exception: it is asked under the job's lock, so it must not call the job or its `Jobs`.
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
#[derive(Clone)]
pub struct Job(Arc<Shared>);

struct Shared {
    name: String,
    scheduler: Scheduler,
    members: Weak<Mutex<Members>>,
    on_failure: FailureHook,
    task: OnceLock<TimerHandle>,
    state: Mutex<State>,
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

    /// Keeps the trigger from starting runs, until [`resume`](Self::resume). A run in progress goes on.
    ///
    /// Returns false if the job was paused already, or is stopped.
    pub fn pause(&self) -> bool {
        self.update(|state| {
            let was_active = state.mode == Mode::Active;
            if was_active {
                state.mode = Mode::Paused;
            }
            was_active
        })
    }

    /// Goes on at the trigger's next time after now. The runs that were missed are not made up for.
    ///
    /// Returns false if the job was not paused.
    pub fn resume(&self) -> bool {
        self.update(|state| {
            let was_paused = state.mode == Mode::Paused;
            if was_paused {
                state.mode = Mode::Active;
                state.schedule.follow_correction();
                state.schedule.skip_missed();
            }
            was_paused
        })
    }

    /// Adds one run, which starts now or else after the run in progress. The schedule stays as it is,
    /// and a paused job stays paused.
    ///
    /// Returns false if the job is stopped.
    pub fn run_now(&self) -> bool {
        self.update(|state| {
            let is_live = !state.is_stopped();
            if is_live {
                state.requests.push_back(self.scheduler().now());
            }
            is_live
        })
    }

    /// Replaces the trigger. The new one starts from now, as if the job had just been added. A run in
    /// progress goes on, and a paused job stays paused.
    ///
    /// # Errors
    /// If the trigger has a zero period or no first run, or the job is stopped. Nothing changes then.
    pub fn reschedule(&self, trigger: impl Trigger) -> Result<(), JobError> {
        let mut schedule = Schedule::new(self.scheduler(), Box::new(trigger))
            .map_err(|kind| JobError::new(self.name(), kind))?;
        // A swap, so that the old trigger's destructor runs outside the lock.
        self.update(|state| {
            if state.is_stopped() {
                return Err(JobError::new(self.name(), JobErrorKind::Stopped));
            }
            mem::swap(&mut state.schedule, &mut schedule);
            Ok(())
        })
    }

    /// Stops the job for good, and frees its name. A run in progress goes on to its end.
    ///
    /// Returns false if the job was stopped already.
    pub fn remove(&self) -> bool {
        let members = self.0.members.upgrade();
        let mut members = members.as_deref().map(lock);
        let was_live = {
            let mut state = self.state();
            let was_live = !state.is_stopped();
            state.stop();
            was_live
        };
        let idle = members.as_mut().map(|members| members.remove(self));
        // What follows may run the user's destructors.
        drop(members);
        drop(idle);
        self.wake_task();
        was_live
    }
}

impl Job {
    pub(super) fn new(
        name: String,
        scheduler: Scheduler,
        schedule: Schedule,
        members: Weak<Mutex<Members>>,
        on_failure: FailureHook,
    ) -> Self {
        let (task, state) = (OnceLock::new(), Mutex::new(State::new(schedule)));
        Self(Arc::new(Shared { name, scheduler, members, on_failure, task, state }))
    }

    pub(super) fn scheduler(&self) -> &Scheduler {
        &self.0.scheduler
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0.state)
    }

    pub(super) fn report(&self, failure: &JobOutcome) {
        (self.0.on_failure)(self, failure);
    }

    pub(super) fn set_task(&self, task: TimerHandle) {
        self.0.task.get_or_init(|| task);
    }

    /// Changes the state, and has the task act on it.
    pub(super) fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let result = change(&mut self.state());
        self.wake_task();
        result
    }

    /// Makes the task look at the state. During a run that can wait, since the run ends with this too.
    pub(super) fn wake_task(&self) {
        let state = self.state();
        let (will_look, is_stopped) =
            (state.task_is_awake || state.is_running(), state.is_stopped());
        drop(state);
        match self.0.task.get() {
            Some(task) if !will_look && is_stopped => _ = task.cancel(),
            Some(task) if !will_look => _ = task.reset(Duration::ZERO),
            _ => {}
        }
    }

    /// Ends the job as the engine's stop would.
    pub(super) fn cancel_task(&self) {
        self.0.task.get().map(TimerHandle::cancel);
    }

    /// Stops the job, and has an async run in progress dropped.
    pub(super) fn cancel(&self) {
        let mut state = self.state();
        state.mode = Mode::Cancelled;
        let waiters = mem::take(&mut state.waiters);
        drop(state);
        waiters.into_iter().for_each(Waker::wake);
    }

    /// As [`cancel`](Self::cancel), and interrupts a closure in progress.
    pub(super) fn interrupt(&self) {
        self.cancel();
        self.0.task.get().map(TimerHandle::interrupt);
    }

    /// Ready when `condition` holds. It is tried again at the end of the run and at a cancellation.
    pub(super) fn poll_until(
        &self,
        context: &Context<'_>,
        condition: impl FnOnce(&State) -> bool,
    ) -> Poll<()> {
        let mut state = self.state();
        if condition(&state) {
            return Poll::Ready(());
        }
        state.add_waiter(context.waker());
        Poll::Pending
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Job").field(&self.status()).finish()
    }
}

impl Members {
    /// Takes out a stopped job, unless its name has gone to another. Returns the jobs that need not be
    /// kept any longer, to be dropped outside the lock.
    fn remove(&mut self, job: &Job) -> Vec<Job> {
        if self.by_name.get(job.name()).is_some_and(|named| Arc::ptr_eq(&named.0, &job.0)) {
            self.removed.extend(self.by_name.remove(job.name()));
        }
        let (running, idle) = self.removed.drain(..).partition(|job| job.state().is_running());
        self.removed = running;
        idle
    }
}

/// A panic leaves none of the jobs' data half changed, so poisoning says nothing.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
