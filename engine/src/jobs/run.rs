//! One run of a job, from its start to its record.

use super::job::{Job, lock};
use super::outcome::{JobOutcome, JobResult};
use super::state::Mode;
use super::status::JobRun;
use crate::trigger::Tick;
use crate::{Panic, unpinned};
use std::future::poll_fn;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant, SystemTime};

/// A run in progress. Dropping it ends the run, so a runtime that drops its future loses no job.
pub(super) struct Run {
    job: Job,
    tick: Tick,
    started: Instant,
    started_on_wall_clock: SystemTime,
    is_unpinned: bool,
    stops_on_panic: bool,
    span: Span,
    outcome: JobOutcome,
}

impl Run {
    /// Called each time that the job's task fires. `None` if no run is due.
    pub(super) fn start(job: &Job) -> Option<Self> {
        let (scheduler, mut state) = (job.scheduler(), job.state());
        state.task_is_awake = true;
        // An engine can be set to keep repeating tasks after a shutdown, but not those that wait for
        // "never". Rather than end some jobs and keep others, end them all.
        if scheduler.is_shutdown() {
            state.stop();
        }
        let started_on_wall_clock = scheduler.wall_now();
        let tick = state.start_run(started_on_wall_clock)?;
        let crate::trigger::RunOptions { is_unpinned, stops_on_panic } = state.schedule.options();
        drop(state);
        Some(Self {
            job: job.clone(),
            started: scheduler.now(),
            started_on_wall_clock,
            is_unpinned,
            stops_on_panic,
            span: Span::new(job, &tick),
            tick,
            outcome: JobOutcome::Cancelled,
        })
    }

    /// Runs a closure. Its panic is passed on when the run has ended, for the engine to report too.
    pub(super) fn call<R: JobResult>(mut self, body: &mut impl FnMut(&Tick) -> R) {
        let mut call = || self.span.catch(|| body(&self.tick).into_outcome());
        match if self.is_unpinned { unpinned(call) } else { call() } {
            Ok(outcome) => self.outcome = outcome,
            Err(panic) => {
                self.outcome = JobOutcome::Panicked(panic.to_string());
                drop(self);
                resume_unwind(panic.0);
            }
        }
    }

    /// Runs an async body. Even the call that makes its future happens here, on the user's runtime,
    /// because it may need that runtime. Runs never overlap, so nobody waits for the mutex.
    pub(super) async fn drive<F, Fut>(mut self, body: Arc<Mutex<F>>, limit: Duration)
    where
        F: FnMut(&Tick) -> Fut,
        Fut: Future<Output: JobResult>,
    {
        let (job, span, tick) = (&self.job, &self.span, &mut self.tick);
        let scheduler = job.scheduler();
        let left = limit.saturating_sub(scheduler.now().saturating_duration_since(self.started));
        // Declared after `self`, so the body is dropped before the run ends.
        let mut work = pin!(scheduler.timeout(left, async move {
            let future = lock(&body)(tick);
            future.await.into_outcome()
        }));
        self.outcome = poll_fn(|context| {
            if job.poll_until(context, |state| state.mode == Mode::Cancelled).is_ready() {
                return Poll::Ready(JobOutcome::Cancelled);
            }
            let _current = scheduler.enter();
            match span.catch(|| work.as_mut().poll(context)) {
                Ok(poll) => poll.map(|result| result.unwrap_or(JobOutcome::TimedOut)),
                Err(panic) => Poll::Ready(JobOutcome::Panicked(panic.to_string())),
            }
        })
        .await;
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let Self { job, tick, outcome, span, .. } = &*self;
        if self.stops_on_panic && matches!(outcome, JobOutcome::Panicked(_)) {
            tick.stop();
        }
        let run = JobRun {
            started: self.started_on_wall_clock,
            lateness: tick.lateness(),
            duration: job.scheduler().now().saturating_duration_since(self.started),
            outcome: outcome.clone(),
        };
        let mut state = job.state();
        state.record(run);
        state.schedule.end_run(tick);
        drop(state);

        if outcome.is_failure() {
            // std's hook has printed a panic of this one, and the job must go on.
            let _ = span.catch(|| {
                #[cfg(feature = "tracing")]
                tracing::error!("the job {outcome}");
                job.report(outcome);
            });
        }
        let waiters = job.update(|state| {
            state.running_since = None;
            mem::take(&mut state.waiters)
        });
        waiters.into_iter().for_each(Waker::wake);
    }
}

/// The `tracing` span of a run. It is empty without that feature.
struct Span(#[cfg(feature = "tracing")] tracing::Span);

impl Span {
    #[cfg_attr(not(feature = "tracing"), expect(unused_variables))]
    fn new(job: &Job, tick: &Tick) -> Self {
        Self(
            #[cfg(feature = "tracing")]
            tracing::info_span!("job", name = job.name(), lateness = ?tick.lateness()),
        )
    }

    /// Runs the user's code inside the span.
    fn catch<T>(&self, code: impl FnOnce() -> T) -> Result<T, Panic> {
        #[cfg(feature = "tracing")]
        let _entered = self.0.enter();
        catch_unwind(AssertUnwindSafe(code)).map_err(Panic)
    }
}
