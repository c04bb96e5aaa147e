//! The repeating task that drives a job.

use super::job::Job;
use super::run::Run;
use crate::api::{Due, ScheduleError, Tick, Trigger, TriggerContext};
use std::time::Duration;

/// Schedules the task, which hands each run to `perform`.
///
/// The engine tells slow tasks from quick ones by the type of their closure. That type includes the
/// type of `perform` here, so each body is judged by itself.
pub(super) fn schedule(
    job: &Job,
    mut perform: impl FnMut(Run) + Send + 'static,
) -> Result<(), ScheduleError<impl Sized>> {
    let own = job.clone();
    let task = move |_: &Tick| {
        if let Some(run) = Run::start(&own) {
            perform(run);
        }
    };
    job.scheduler().schedule_repeating(NextStart(job.clone()), task).map(|timer| {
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
