//! The repeating task that drives a job.

use super::job::Job;
use super::lock;
use super::run::Run;
use crate::api::{Timer, TimerHandle};
use crate::schedule_error::ScheduleError;
use crate::trigger::{Due, Tick, Trigger, TriggerContext};
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

/// Takes a run, and sees to it that the body is called.
pub(super) type Perform = Box<dyn FnMut(Run) + Send>;

/// A body that replaces the task's, until the task has fetched it.
pub(super) type NextBody = Mutex<Option<Perform>>;

/// Schedules the task, which hands each run to `perform`, or to the last body that was left for it.
///
/// The engine tells slow tasks from quick ones by the type of their closure. That type includes the
/// type of `perform` here, so each body is judged by itself.
pub(super) fn schedule(
    job: &Job,
    perform: impl FnMut(Run) + Send + 'static,
) -> Result<Weak<NextBody>, ScheduleError<impl Sized>> {
    let (own, scheduler) = (job.clone(), job.scheduler());
    // A job must end at a shutdown, even one that keeps repeating tasks. Every shutdown cancels a
    // one-shot that is set for never, so dropping such a timer's closure cancels the job's task.
    let watch = scheduler.shared.settings.continue_periodic_after_shutdown.then(|| {
        let cancel = CancelTaskOnDrop(job.clone());
        scheduler.schedule(Duration::MAX, move || drop(cancel)).ok().map(Timer::cancel_on_drop)
    });
    let (mut original, mut replacement) = (Some(perform), None);
    let next_body = Arc::new(NextBody::default());
    let for_caller = Arc::downgrade(&next_body);
    let task = move |_: &Tick| {
        let _lives_as_long_as_the_task = &watch;
        wake_up(&own);
        let Some(run) = Run::start(&own) else { return };
        let new_body = lock(&next_body).take();
        if new_body.is_some() {
            (original, replacement) = (None, new_body);
        }
        if let Some(perform) = &mut original {
            perform(run);
        } else if let Some(perform) = &mut replacement {
            perform(run);
        }
    };
    scheduler.schedule_repeating(NextStart(job.clone()), task).map(|timer| {
        job.set_task(timer.handle());
        for_caller
    })
}

/// What the task does before it looks for a run.
fn wake_up(job: &Job) {
    let mut state = job.state();
    (state.task_is_awake, state.task_has_fired) = (true, true);
    // An engine can be set to keep repeating tasks after a shutdown, but not those that wait for
    // "never". Rather than end some jobs and keep others, end them all.
    if job.scheduler().is_shutdown() {
        state.stop();
    }
    let failures = mem::take(&mut state.unreported);
    drop(state);
    for failure in failures {
        // std's hook has printed a panic of this one, and the job must go on.
        let _ = catch_unwind(AssertUnwindSafe(|| job.report_failure(&failure)));
    }
}

/// The task's trigger, which answers from the job's state.
struct NextStart(Job);

impl Trigger for NextStart {
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        // The job must hear of any correction of the clock, and decides for itself.
        context.follow_the_clock();
        let mut state = self.0.state();
        state.task_is_awake = false;
        // The task outlasts an async run, so that the engine's stop can still reach that run.
        if state.is_stopped() && !state.is_running() {
            return None;
        }
        Some(state.next_start(context.now()).unwrap_or_else(|| context.after(Duration::MAX)))
    }
}

/// The engine drops the task when it stops.
impl Drop for NextStart {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

struct CancelTaskOnDrop(Job);

impl Drop for CancelTaskOnDrop {
    fn drop(&mut self) {
        self.0.task().map(TimerHandle::cancel);
    }
}
