//! The timeline of a job that lives in the memory of one process.

use super::error::JobErrorKind;
use super::life::{
    Claimant, NewTrigger, Operation, Planner, Present, Record, Token, Work, between,
};
use super::limit::Permit;
use super::outcome::JobOutcome;
use super::status::JobStatus;
use super::timeline::{Definition, Start, Timeline, TriggerOrigin};
use crate::api::Scheduler;
use crate::trigger::{Due, later};
use std::mem;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

/// A run that is later than this was held up by more than a busy machine.
const LONG_OVERDUE: Duration = Duration::from_secs(1);

pub(super) struct Local {
    scheduler: Scheduler,
    replica: Arc<str>,
    record: Record,
    planner: Planner,
    start_within: Option<Duration>,
    permit: Permit,
    /// As of the last call.
    present: Present,
    /// The run that the job's task waits for, unless that was overdue from the start.
    awaited: Option<Due>,
    unreported: Option<JobOutcome>,
}

impl Local {
    pub(super) fn new(scheduler: &Scheduler, definition: Definition, permit: Permit) -> Self {
        let Definition { trigger: NewTrigger { planner, text }, is_paused, start_within, replica } =
            definition;
        let present = Present::new(scheduler.wall_now(), scheduler.now());
        let mut record = Record::new(text, is_paused, present.now);
        record.begin(&planner, present);
        let (scheduler, awaited, unreported) = (scheduler.clone(), None, None);
        Self {
            scheduler,
            replica,
            record,
            planner,
            start_within,
            permit,
            present,
            awaited,
            unreported,
        }
    }

    /// Reads the clocks, and moves the record's delays by whatever the wall clock has gained or lost.
    fn read_clocks(&mut self) {
        let (old, now, instant) = (self.present, self.scheduler.wall_now(), self.scheduler.now());
        let put_back = between(now, old.time_of(instant));
        let mut new = Present { now, instant, put_back, peak: old.peak.max(now), ..old };
        let moved = |time| new.time_of(old.instant_of(time));
        if now != old.time_of(instant) {
            self.record.follow_step(&self.planner, moved);
        }
        new.woke_at = new.woke_at.min(now);
        let due_at = |due: Due| due.wall_time().or_else(|| Some(new.time_of(due.instant()?)));
        if self
            .awaited
            .take_if(|due| due_at(*due).is_some_and(|at| between(at, now) > LONG_OVERDUE))
            .is_some()
        {
            new.woke_at = now;
        }
        self.present = new;
        // Before any operation, which may replace the trigger that has gone by the wrong clock.
        self.record.follow_correction(&self.planner, new);
    }

    fn plan(&mut self) {
        let failure = self.record.plan(&mut self.planner, self.present, self.start_within);
        self.unreported = failure.or(self.unreported.take());
    }

    /// What comes next. A job with nothing due gives up its place in the limit.
    fn work(&mut self) -> Option<(Work, SystemTime)> {
        self.read_clocks();
        self.plan();
        let work = self.record.work(&self.planner, self.present, self.start_within);
        if work.is_none_or(|(_, at)| at > self.present.now) {
            self.permit.give_back();
        }
        work
    }
}

impl Timeline for Local {
    fn next_start(&mut self) -> Option<Due> {
        self.awaited = None;
        let (work, at) = self.work().filter(|_| !self.permit.is_awaited())?;
        let due = match work {
            Work::Scheduled(slot) if slot.counts && self.planner.is_on_wall_clock() => {
                Due::at_wall(at)
            }
            _ => Due::at(self.present.instant_of(at)),
        };
        self.awaited = Some(due).filter(|_| at > self.present.now);
        Some(due)
    }

    fn start(&mut self) -> Option<Start> {
        let (work, deadline) = self.work().filter(|&(_, at)| at <= self.present.now)?;
        self.awaited = None;
        if !self.permit.try_take() {
            return None;
        }
        let (clocks, token) = (self.present, Token::default());
        let by =
            Claimant { token, replica: &self.replica, until: later(clocks.now, Duration::MAX) };
        let (attempt, options) = (self.record.claim(work, clocks.now, by), self.planner.options());
        let (slot, latest) = (Start::slot_of(work), Start::latest(work, self.start_within));
        Some(Start { attempt, token, slot, options, deadline, latest, clocks })
    }

    fn apply(&mut self, operation: Operation) {
        self.read_clocks();
        self.record.apply(&operation, self.present.now);
        self.plan();
    }

    fn set_trigger(
        &mut self,
        new: &mut Option<NewTrigger>,
        origin: TriggerOrigin,
    ) -> Result<(), JobErrorKind> {
        let Some(NewTrigger { planner, text }) = new else { return Ok(()) };
        let operation = match origin {
            TriggerOrigin::Declared { start_within } => {
                self.start_within = start_within;
                Operation::Declare(text.take())
            }
            TriggerOrigin::Rescheduled => Operation::Reschedule(text.take()),
        };
        self.read_clocks();
        if self.record.apply(&operation, self.present.now) {
            mem::swap(&mut self.planner, planner);
            self.record.begin(&self.planner, self.present);
        }
        self.plan();
        Ok(())
    }

    fn status(&mut self, name: &str) -> JobStatus {
        // On a copy, because the task may be waiting for the record as it is.
        let (old, mut record) = (self.present, self.record.clone());
        let new = Present::new(self.scheduler.wall_now(), self.scheduler.now());
        record.follow_step(&self.planner, |time| new.time_of(old.instant_of(time)));
        record.status(name)
    }

    fn settle(&mut self) {
        self.permit.give_back();
    }

    fn close(&mut self) {
        if self.record.running().is_none() {
            self.permit.give_back();
        }
    }

    fn take_failure(&mut self) -> Option<JobOutcome> {
        self.unreported.take()
    }
}
