//! The timeline of a job that lives in the memory of one process.

use super::error::JobErrorKind;
use super::outcome::JobOutcome;
use super::schedule::Schedule;
use super::status::{JobState, JobStatus, Tally};
use super::timeline::{Attempt, End, NewTrigger, Origin, Start, Timeline, is_same_definition};
use crate::api::Scheduler;
use crate::clock::saturating_add;
use crate::trigger::{Due, Request};
use std::collections::VecDeque;
use std::mem;
use std::time::Instant;

pub(super) struct Local {
    scheduler: Scheduler,
    schedule: Schedule,
    /// The text of the trigger in force.
    text: Option<String>,
    /// The text of the trigger that the program defined the job with.
    declared: Option<String>,
    is_paused: bool,
    /// The times of the calls of `run_now` that still wait for their run.
    requests: VecDeque<Instant>,
    /// A retry, or another run outside the schedule. The next scheduled run replaces it.
    follow_up: Option<(Attempt, Instant)>,
    /// Whether the run in progress began under this trigger. One from before has no say in it.
    owns_run: bool,
    tally: Tally,
    /// Why the trigger has ended, if it panicked.
    error: Option<String>,
    unreported: Option<JobOutcome>,
}

impl Local {
    pub(super) fn new(scheduler: &Scheduler, trigger: NewTrigger, is_paused: bool) -> Self {
        Self {
            scheduler: scheduler.clone(),
            text: trigger.text.clone(),
            declared: trigger.text.clone(),
            schedule: Schedule::new(scheduler, trigger),
            is_paused,
            requests: VecDeque::new(),
            follow_up: None,
            owns_run: false,
            tally: Tally::default(),
            error: None,
            unreported: None,
        }
    }

    fn scheduled(&self) -> Option<Due> {
        self.schedule.due().filter(|_| !self.is_paused)
    }

    /// The follow-up, unless a pause holds it or the schedule comes first.
    fn follow_up(&self) -> Option<(Attempt, Instant)> {
        let scheduled = self.scheduled().map(|due| self.schedule.context().instant_of(due));
        self.follow_up.filter(|&(attempt, at)| {
            (attempt.is_manual || !self.is_paused) && scheduled.is_none_or(|next| at < next)
        })
    }

    /// Changes the schedule in a way that may ask the trigger.
    fn advance(&mut self, change: impl FnOnce(&mut Schedule)) {
        change(&mut self.schedule);
        if let Some(message) = self.schedule.panic.take() {
            let failure = JobOutcome::of_trigger_panic(&message);
            self.tally.count_failure();
            (self.error, self.unreported) = (Some(failure.to_string()), Some(failure));
        }
    }
}

impl Timeline for Local {
    fn next_start(&mut self) -> Option<Due> {
        self.advance(Schedule::follow_correction);
        let extra = self.requests.front().copied().or_else(|| Some(self.follow_up()?.1));
        extra.map(Due::at).or(self.scheduled())
    }

    fn start(&mut self) -> Option<Start> {
        let options = self.schedule.options();
        let start = if let Some(deadline) = self.requests.pop_front() {
            let requested = self.schedule.context().wall_time_of(Due::at(deadline));
            Start { attempt: Attempt::manual(requested), deadline, options }
        } else if let Some(start) = self.scheduled().and_then(|_| self.schedule.start_due_run()) {
            self.follow_up = None;
            start
        } else {
            let (attempt, deadline) =
                self.follow_up().filter(|(_, at)| *at <= self.scheduler.now())?;
            self.follow_up = None;
            Start { attempt, deadline, options }
        };
        self.owns_run = true;
        Some(start)
    }

    fn end(&mut self, mut end: End) {
        self.tally.record(end.run.clone());
        if !mem::take(&mut self.owns_run) {
            end.request = Request::None;
        }
        let now = self.scheduler.now();
        match end.request {
            Request::Stop => {
                self.schedule.set(None);
                self.follow_up = None;
            }
            Request::NextIn(delay) if self.schedule.is_in_run() => {
                self.schedule.set(Some(Due::at(saturating_add(now, delay)).uncounted()));
            }
            _ => {
                self.advance(Schedule::end_run);
                let follow_up = end.follow_up(self.scheduler.wall_now());
                let follow_up = follow_up.map(|(next, pause)| (next, saturating_add(now, pause)));
                self.follow_up = self.follow_up.or(follow_up);
            }
        }
    }

    fn pause(&mut self) -> bool {
        !mem::replace(&mut self.is_paused, true)
    }

    fn resume(&mut self) -> bool {
        let was_paused = mem::take(&mut self.is_paused);
        if was_paused {
            self.advance(Schedule::follow_correction);
            self.advance(Schedule::skip_missed);
        }
        was_paused
    }

    fn run_now(&mut self) {
        self.requests.push_back(self.scheduler.now());
    }

    fn set_trigger(&mut self, new: &mut NewTrigger, origin: Origin) -> Result<(), JobErrorKind> {
        let is_same = |text: &Option<String>| {
            text.as_ref()
                .zip(new.text.as_ref())
                .is_some_and(|(old, new)| is_same_definition(old, new))
        };
        let is_unchanged = match origin {
            Origin::Declared => {
                is_same(&mem::replace(&mut self.declared, new.text.clone())) || is_same(&self.text)
            }
            Origin::Rescheduled => {
                new.text.is_some() && self.text == new.text && !self.schedule.is_finished()
            }
        };
        if is_unchanged {
            return Ok(());
        }
        if let Some(owed) = self.schedule.replace(new) {
            self.follow_up = Some((owed.attempt, owed.deadline));
        }
        (self.text, self.owns_run, self.error) = (new.text.take(), false, None);
        Ok(())
    }

    fn status(&self, name: &str) -> JobStatus {
        let context = self.schedule.context();
        JobStatus {
            trigger: self.text.clone(),
            next_run: self.scheduled().map(|due| context.wall_time_of(due)),
            next_retry: self.follow_up().map(|(_, at)| context.wall_time_of(Due::at(at))),
            queued_runs: self.requests.len() as u64,
            error: self.error.clone(),
            ..self.tally.status(name, JobState::of(self.is_paused, self.schedule.is_finished()))
        }
    }

    fn take_failure(&mut self) -> Option<JobOutcome> {
        self.unreported.take()
    }
}
