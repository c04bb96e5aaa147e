//! One run of a job, from its start to its record.

use super::abort::{DeadlineCheck, TIME_TO_OBEY};
use super::job::Job;
use super::life::{End, Operation};
use super::lock;
use super::outcome::{JobOutcome, JobResult};
use super::state::{Options, Running};
use super::status::JobRun;
use super::timeline::Start;
use crate::clock::saturating_add;
use crate::trigger::{RunTimes, Tick};
use crate::{Panic, unpinned};
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::{Duration, Instant};

/// A run in progress. Dropping it ends the run, so a runtime that drops its future loses no job.
///
/// The body is behind a mutex only to be shared. Runs never overlap, so nobody waits for it.
pub(super) struct Run {
    job: Job,
    tick: Tick,
    start: Start,
    progress: BodyStage,
    options: Options,
    /// Whether it may have to be aborted while its job goes on.
    has_deadline: bool,
    alarms: Option<[DeadlineCheck; 2]>,
    span: RunSpan,
    /// `None` unless the body got to its end.
    outcome: Option<JobOutcome>,
}

#[derive(Clone, Copy)]
enum BodyStage {
    /// It waits for a thread, or for its runtime.
    Waiting,
    Started(Instant),
    /// It has waited for longer than the job allows.
    TooLate,
}

impl Run {
    /// Called each time that the job's task fires. `None` if no run is due.
    pub(super) fn start(job: &Job) -> Option<Self> {
        let (scheduler, mut state) = (job.scheduler(), job.state());
        if state.is_running() || state.is_stopped() {
            return None;
        }
        let (start, options) = (state.timeline.start()?, state.options);
        let (deadline, since, token) = (start.deadline(), start.clocks.now, start.token);
        let tick = Tick::new(RunTimes {
            deadline,
            started: scheduler.now(),
            scheduled_wall: start.attempt.scheduled,
            skipped: start.attempt.skipped,
            attempt: start.attempt.number,
        });
        state.running = Some(Running {
            tick: tick.clone(),
            since,
            token,
            limit: None,
            has_overrun: false,
            abort: None,
            own_task: None,
        });
        let has_deadline = options.timeout.is_some() || state.timeline.has_leases();
        drop(state);
        Some(Self {
            job: job.clone(),
            start,
            progress: BodyStage::Waiting,
            options,
            has_deadline,
            alarms: None,
            span: RunSpan::new(job, &tick),
            tick,
            outcome: None,
        })
    }

    /// The body is about to start, so its time limit counts from now. False if it is too late for that.
    fn begin(&mut self) -> bool {
        let (job, now) = (&self.job, self.job.scheduler().now());
        if self.start.latest.is_some_and(|latest| self.start.clocks.time_of(now) > latest) {
            self.progress = BodyStage::TooLate;
            return false;
        }
        self.progress = BodyStage::Started(now);
        self.tick.set_started(now);
        if let Some(timeout) = self.options.timeout {
            job.state()
                .running
                .iter_mut()
                .for_each(|run| run.limit = Some(saturating_add(now, timeout)));
            let delays = [timeout, timeout.saturating_add(TIME_TO_OBEY)];
            self.alarms = Some(delays.map(|delay| DeadlineCheck::after(delay, job)));
        }
        true
    }

    /// Runs a closure. Interrupting a task also cancels it, so a run with a deadline gets a task of
    /// its own. If the engine has no room for that, the run goes ahead here, and only its tick tells
    /// it of the deadline.
    pub(super) fn call<F, R>(self, body: &Arc<Mutex<F>>)
    where
        F: FnMut(&Tick) -> R + Send + 'static,
        R: JobResult,
    {
        if !self.has_deadline {
            return self.call_here(body);
        }
        let (job, body) = (self.job.clone(), Arc::clone(body));
        match job.scheduler().submit(move || self.call_here(&body)) {
            Ok(task) => job.set_task_of_run(task.handle()),
            Err(refused) => refused.into_task()(),
        }
    }

    /// A panic is passed on when the run has ended, for the engine to report too.
    fn call_here<R: JobResult>(mut self, body: &Mutex<impl FnMut(&Tick) -> R>) {
        if !self.begin() {
            return;
        }
        let call = || self.span.catch(|| lock(body)(&self.tick).into_outcome());
        match if self.start.options.is_unpinned { unpinned(call) } else { call() } {
            Ok(outcome) => {
                let timed_out = self.job.state().abort() == Some(&JobOutcome::TimedOut);
                self.outcome = Some(if timed_out { JobOutcome::TimedOut } else { outcome });
            }
            Err(panic) => {
                self.outcome = Some(JobOutcome::Panicked(panic.to_string()));
                drop(self);
                resume_unwind(panic.0);
            }
        }
    }

    /// Runs an async body. Even the call that makes its future happens here, on the user's runtime,
    /// because it may need that runtime.
    pub(super) async fn drive<F, Fut>(mut self, body: Arc<Mutex<F>>)
    where
        F: FnMut(Tick) -> Fut,
        Fut: Future<Output: JobResult>,
    {
        if !self.begin() {
            return;
        }
        let (job, span, tick) = (&self.job, &self.span, self.tick.clone());
        // Declared after `self`, so the body is dropped before the run ends.
        let mut work = pin!(async move {
            let future = lock(&body)(tick);
            future.await.into_outcome()
        });
        self.outcome = poll_fn(|context| {
            let abort = job.poll_until(context, |state| state.abort().cloned());
            // As with any timeout, a body that is ready at its limit wins.
            if matches!(abort, Poll::Pending | Poll::Ready(JobOutcome::TimedOut)) {
                let _current = job.scheduler().enter();
                match span.catch(|| work.as_mut().poll(context)) {
                    Ok(Poll::Pending) => {}
                    Ok(Poll::Ready(outcome)) => return Poll::Ready(Some(outcome)),
                    Err(panic) => {
                        return Poll::Ready(Some(JobOutcome::Panicked(panic.to_string())));
                    }
                }
            }
            abort.map(|_| None)
        })
        .await;
    }

    fn final_outcome(&mut self, duration: Duration) -> JobOutcome {
        match self.outcome.take() {
            Some(panic @ JobOutcome::Panicked(_)) => panic,
            Some(_) if self.options.timeout.is_some_and(|limit| duration > limit) => {
                JobOutcome::TimedOut
            }
            Some(outcome) => outcome,
            None => self.job.state().abort().cloned().unwrap_or(JobOutcome::Cancelled),
        }
    }

    /// Records the attempt, and tells the hooks of it.
    fn end(&mut self, started: Instant) {
        // From here on the run cannot be found to overrun.
        let has_overrun = self.job.state().running.as_mut().is_some_and(|run| {
            run.limit = None;
            run.has_overrun
        });
        let duration = self.job.scheduler().now().saturating_duration_since(started);
        let outcome = self.final_outcome(duration);
        let Self { job, tick, span, start: Start { attempt, options, token, clocks, .. }, .. } =
            &*self;
        if options.stops_on_panic && matches!(outcome, JobOutcome::Panicked(_)) {
            tick.stop();
        }
        let retry = self.options.retry.filter(|_| outcome.is_failure());
        let was_given_up = match outcome {
            JobOutcome::Succeeded | JobOutcome::TimedOut => false,
            JobOutcome::Cancelled => true,
            _ => tick.is_stopping() && job.state().abort() != Some(&JobOutcome::TimedOut),
        };
        let run = JobRun {
            scheduled: attempt.scheduled,
            attempt: attempt.number,
            started: clocks.time_of(started),
            lateness: tick.lateness(),
            duration,
            outcome,
        };
        let mut state = job.state();
        let end = End {
            attempt: *attempt,
            run: run.clone(),
            request: tick.request(),
            retry_in: retry.and_then(|retry| retry.pause_after(*attempt)),
            was_cut_short: was_given_up && state.timeline.has_leases(),
            has_overrun,
        };
        state.timeline.apply(Operation::Finish(*token, end));
        drop(state);

        // std's hook has printed a panic of these, and the job must go on.
        let _ = span.catch(|| job.report_run(&run));
        if run.outcome.is_failure() && !(has_overrun && run.outcome == JobOutcome::TimedOut) {
            let _ = span.catch(|| job.report_failure(&run.outcome));
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        match self.progress {
            BodyStage::Started(started) => self.end(started),
            BodyStage::Waiting => self.end(self.job.scheduler().now()),
            BodyStage::TooLate => self.job.state().timeline.apply(self.start.release()),
        }
        let _ended = self.job.update(|state| {
            state.timeline.settle();
            state.running.take()
        });
        self.job.wake_waiters();
    }
}

/// The `tracing` span of a run. It is empty without that feature.
struct RunSpan(#[cfg(feature = "tracing")] tracing::Span);

impl RunSpan {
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
