//! Ending a run early: at its time limit, at the end of its lease, or at a stop.

use super::job::Job;
use super::life::Operation;
use super::outcome::JobOutcome;
use super::state::LiveState;
use super::wake;
use crate::api::TimerHandle;
use crate::clock::saturating_add;
use crate::entry::Alarm;
use crate::shard::ShardsHandle;
use crate::state::Precision;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

/// A body that takes longer than this to obey its time limit is reported while it still runs. One that
/// obeys sooner is reported as any failed run is, with its record.
pub(super) const TIME_TO_OBEY: Duration = Duration::from_millis(20);

impl Job {
    /// Called by the job's task, so no later run can have started.
    pub(super) fn set_task_of_run(&self, task: TimerHandle) {
        let mut state = self.state();
        let Some(run) = &mut state.running else { return };
        if run.abort.is_none() {
            run.own_task = Some(task);
        } else {
            drop(state);
            task.interrupt();
        }
    }

    /// Stops the job, and has an async run in progress dropped. A closure is left to finish.
    pub(super) fn cancel(&self) {
        let mut state = self.state();
        state.stop();
        let unused = state.running.as_mut().map(|run| run.own_task.take());
        drop(state);
        drop(unused);
        self.abort_if(|_| Some(JobOutcome::Cancelled));
    }

    /// Aborts the run in progress of a stopped job, of whichever sort.
    pub(super) fn interrupt(&self) {
        self.abort_if(|_| Some(JobOutcome::Cancelled));
        self.task().map(TimerHandle::interrupt);
    }

    /// Aborts the run in progress, if it is past its time limit or its lease.
    pub(super) fn check_deadlines(&self) {
        self.abort_if(|state| {
            let limit = state.running.as_ref()?.limit;
            let timed_out = limit.is_some_and(|limit| limit <= self.scheduler().now());
            (timed_out.then_some(JobOutcome::TimedOut))
                .or_else(|| state.timeline.has_lost_lease().then_some(JobOutcome::LeaseLost))
        });
        let (now, mut state) = (self.scheduler().now(), self.state());
        let is_over = |limit| saturating_add(limit, TIME_TO_OBEY) <= now;
        let run =
            state.running.as_mut().filter(|run| !run.has_overrun && run.limit.is_some_and(is_over));
        if let Some(run) = run {
            run.has_overrun = true;
            let overrun = Operation::Overrun(run.token);
            state.timeline.apply(overrun);
            drop(state);
            self.report_later(JobOutcome::TimedOut);
        }
    }

    fn abort_if(&self, cause: impl FnOnce(&LiveState) -> Option<JobOutcome>) {
        let mut state = self.state();
        let Some((cause, run)) = cause(&state).zip(state.running.as_mut()) else { return };
        run.abort.get_or_insert(cause);
        let (listeners, task) = (run.tick.begin_stopping(), run.own_task.take());
        drop(state);
        listeners.into_iter().for_each(wake);
        task.as_ref().map(TimerHandle::interrupt);
        self.wake_waiters();
    }
}

/// Has a job [check its deadlines](Job::check_deadlines) after a delay.
///
/// It is an alarm and not a task, so it needs neither a free thread nor room in the engine's capacity.
/// It is not a `Sleep` either, which could belong to the very runtime that the job is holding up.
/// Dropping it cancels it.
pub(super) struct DeadlineCheck {
    shards: ShardsHandle,
    alarm: Option<Alarm>,
}

impl DeadlineCheck {
    pub(super) fn after(delay: Duration, job: &Job) -> Self {
        let shards = job.scheduler().alarm_shards();
        let waker = Waker::from(Arc::new(CheckDeadlines(job.clone())));
        let deadline = shards.common().clock.after(delay);
        Self { alarm: shards.arm(Precision::Exact.index_in(&shards), deadline, waker), shards }
    }
}

impl Drop for DeadlineCheck {
    fn drop(&mut self) {
        self.alarm.take().and_then(|alarm| self.shards.disarm(alarm));
    }
}

struct CheckDeadlines(Job);

impl Wake for CheckDeadlines {
    fn wake(self: Arc<Self>) {
        self.0.check_deadlines();
    }
}
