//! The repeating task that drives a job.

use super::job::Job;
use super::run::Run;
use crate::api::Timer;
use crate::schedule_error::ScheduleError;
use crate::trigger::{Due, Tick, Trigger, TriggerContext};
use std::time::Duration;

/// Schedules the task, which hands each run to `perform`.
///
/// The engine tells slow tasks from quick ones by the type of their closure. That type includes the
/// type of `perform` here, so each body is judged by itself.
pub(super) fn schedule(
    job: &Job,
    mut perform: impl FnMut(Run) + Send + 'static,
) -> Result<(), ScheduleError<impl Sized>> {
    let (own, scheduler) = (job.clone(), job.scheduler());
    // Where the engine keeps repeating tasks, a timer for never tells of its shutdown: none keeps that.
    let watch = scheduler.shared.settings.continue_periodic_after_shutdown.then(|| {
        let cancel = CancelTaskOnDrop(job.clone());
        scheduler.schedule(Duration::MAX, move || drop(cancel)).ok().map(Timer::cancel_on_drop)
    });
    let task = move |_: &Tick| {
        let _lives_as_long_as_the_task = &watch;
        if let Some(run) = Run::start(&own) {
            perform(run);
        }
    };
    scheduler.schedule_repeating(NextStart(job.clone()), task).map(|timer| {
        job.set_task(timer.handle());
    })
}

/// The task's trigger, which answers from the job's state.
struct NextStart(Job);

impl Trigger for NextStart {
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        let mut state = self.0.state();
        state.task_is_awake = false;
        // The task outlasts an async run, so that the engine's stop can still reach that run.
        if state.is_stopped() && !state.is_running() {
            return None;
        }
        state.schedule.follow_correction();
        Some(state.next_start().unwrap_or_else(|| context.after(Duration::MAX)))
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
        self.0.cancel_task();
    }
}
