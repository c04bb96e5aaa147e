//! A job's trigger, and the run that it has asked for. Retries and manual runs never come here.

use super::timeline::{Attempt, NewTrigger, Start};
use crate::Panic;
use crate::api::Scheduler;
use crate::clock::{Clock, saturating_add};
use crate::trigger::{Due, Plan, RunOptions, Trigger, TriggerContext};
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant, SystemTime};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    Due(Due, Spread),
    /// The trigger's run is in progress, and it is asked again at the end.
    AfterRun {
        skip_missed: bool,
    },
    Never,
}

/// Whether a run gets more jitter if it is found long overdue.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spread {
    IfOverdue,
    /// It was overdue from the start, so it only waits for its own job.
    No,
    Until(Instant),
}

/// A run that is later than this was held up by more than a busy machine.
const LONG_OVERDUE: Duration = Duration::from_secs(1);

pub(super) struct Schedule {
    scheduler: Scheduler,
    plan: Plan<Box<dyn Trigger>>,
    next: Next,
    /// The trigger's panic, until it is taken.
    pub(super) panic: Option<String>,
}

impl Schedule {
    pub(super) fn new(scheduler: &Scheduler, trigger: NewTrigger) -> Self {
        let (scheduler, plan) = (scheduler.clone(), trigger.plan);
        let mut schedule = Self { scheduler, plan, next: Next::Never, panic: None };
        schedule.set(trigger.first);
        schedule
    }

    /// Returns the run that was only waiting out its jitter, which is still owed.
    pub(super) fn replace(&mut self, new: &mut NewTrigger) -> Option<Start> {
        let waiting = self.due().is_some_and(|due| !self.has_passed(due));
        let owed = match self.next {
            Next::Due(due, _) if waiting && self.has_passed(due.without_jitter()) => {
                Some(self.start_of(due))
            }
            _ => None,
        };
        mem::swap(&mut self.plan, &mut new.plan);
        self.set(new.first);
        owed
    }

    pub(super) fn options(&self) -> RunOptions {
        self.plan.options()
    }

    pub(super) fn due(&self) -> Option<Due> {
        match self.next {
            Next::Due(_, Spread::Until(instant)) => Some(Due::at(instant)),
            Next::Due(due, _) => Some(due),
            Next::AfterRun { .. } | Next::Never => None,
        }
    }

    pub(super) fn is_finished(&self) -> bool {
        self.next == Next::Never
    }

    pub(super) fn is_in_run(&self) -> bool {
        matches!(self.next, Next::AfterRun { .. })
    }

    /// Starts the trigger's run, if it is due.
    pub(super) fn start_due_run(&mut self) -> Option<Start> {
        self.due().filter(|&due| self.has_passed(due))?;
        let Next::Due(due, spread) = self.next else { return None };
        let (start, now) = (self.start_of(due), self.scheduler.now());
        let overdue = now.saturating_duration_since(start.deadline);
        let wait = due.delay_when(overdue);
        if spread == Spread::IfOverdue && overdue > LONG_OVERDUE && !wait.is_zero() {
            self.next = Next::Due(due, Spread::Until(saturating_add(now, wait)));
            return None;
        }
        self.plan.record(due, start.deadline, now);
        self.next = Next::AfterRun { skip_missed: false };
        Some(start)
    }

    /// Asks for the next run, if the one that has ended was the trigger's.
    pub(super) fn end_run(&mut self) {
        if let Next::AfterRun { skip_missed } = self.next {
            self.ask();
            if skip_missed {
                self.skip_missed();
            }
        }
    }

    /// Overrules the trigger. `None` finishes the job.
    pub(super) fn set(&mut self, next: Option<Due>) {
        self.next = next.map_or(Next::Never, |due| {
            Next::Due(due, if self.has_passed(due) { Spread::No } else { Spread::IfOverdue })
        });
    }

    /// Moves on to the trigger's first run that is still ahead.
    pub(super) fn skip_missed(&mut self) {
        if let Next::AfterRun { skip_missed } = &mut self.next {
            *skip_missed = true;
        }
        let (mut previous, mut pace) = (None, Pace::default());
        // One reading for the whole walk, or a trigger with a tiny period would keep ahead of it.
        let (now, wall_now) = (self.scheduler.now(), self.scheduler.wall_now());
        while self.due().is_some_and(|due| has_passed(due, now, wall_now)) {
            let Next::Due(due, _) = self.next else { break };
            let due = due.without_jitter();
            let mut scheduled = self.context().instant_of(due);
            match previous.replace(due) {
                // A trigger that does not move on has no later time to offer.
                Some(previous) if previous == due => break,
                Some(previous) => {
                    if let Some((before, missed)) = previous.instant().zip(due.instant()) {
                        scheduled += pace.leap(missed - before, now - missed);
                    }
                }
                None => {}
            }
            self.plan.pass(due, scheduled);
            self.ask();
        }
    }

    /// Replaces a time on the wall clock, if it was chosen before that clock was corrected. The job
    /// has to look for itself, because the engine tells only a task that waits on the wall clock.
    pub(super) fn follow_correction(&mut self) {
        if self.due().and_then(Due::wall_time).is_some()
            && self.plan.is_outdated(clock(&self.scheduler))
        {
            self.ask();
        }
    }

    pub(super) fn context(&self) -> TriggerContext<'_> {
        self.plan.context(clock(&self.scheduler))
    }

    /// A trigger that panics has ended.
    fn ask(&mut self) {
        let next = catch_unwind(AssertUnwindSafe(|| self.plan.next(clock(&self.scheduler))));
        let next = next.map_err(|panic| self.panic = Some(Panic(panic).to_string()));
        self.set(next.ok().flatten());
    }

    fn start_of(&self, due: Due) -> Start {
        let times = self.context().times_of(due);
        let attempt = Attempt::first(times.scheduled_wall, times.skipped);
        Start { attempt, deadline: times.deadline, options: self.options() }
    }

    fn has_passed(&self, due: Due) -> bool {
        has_passed(due, self.scheduler.now(), self.scheduler.wall_now())
    }
}

/// Spots a fixed rate among missed runs, so that a long absence of a quick job costs no long walk.
#[derive(Default)]
pub(super) struct Pace {
    period: Duration,
    /// How many runs in a row have kept that period.
    streak: u32,
}

impl Pace {
    const STEADY: u32 = 1000;

    /// Notes a run that came `period` after the one before. If that period has become steady, returns
    /// the whole periods that fit into `behind`. Otherwise zero.
    pub(super) fn leap(&mut self, period: Duration, behind: Duration) -> Duration {
        self.streak =
            if mem::replace(&mut self.period, period) == period { self.streak + 1 } else { 0 };
        match behind.as_nanos().checked_rem(period.as_nanos()) {
            Some(rest) if self.streak == Self::STEADY => behind - Duration::from_nanos(rest as u64),
            _ => Duration::ZERO,
        }
    }
}

fn has_passed(due: Due, now: Instant, wall_now: SystemTime) -> bool {
    due.instant().is_some_and(|instant| instant <= now)
        || due.wall_time().is_some_and(|time| time <= wall_now)
}

fn clock(scheduler: &Scheduler) -> &Clock {
    scheduler.shared.clock()
}
