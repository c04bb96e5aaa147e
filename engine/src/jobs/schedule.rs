//! A job's trigger, and the run that it has asked for.

use crate::api::Scheduler;
use crate::clock::Clock;
use crate::schedule_error::ScheduleErrorKind;
use crate::trigger::{Due, Plan, Request, Tick, Trigger, TriggerContext};
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant, SystemTime};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    Due(Due),
    /// The trigger's run is in progress, and it is asked again at the end.
    AfterRun {
        skip_missed: bool,
    },
    Never,
}

pub(super) struct Schedule {
    scheduler: Scheduler,
    plan: Plan<Box<dyn Trigger>>,
    next: Next,
    /// Whether the run in progress began under this schedule. One from before has no say in it.
    owns_run: bool,
}

impl Schedule {
    pub(super) fn new(
        scheduler: &Scheduler,
        trigger: Box<dyn Trigger>,
    ) -> Result<Self, ScheduleErrorKind> {
        let mut plan = Plan::new(trigger);
        let next = Next::Due(plan.first(clock(scheduler))?);
        Ok(Self { scheduler: scheduler.clone(), plan, next, owns_run: false })
    }

    pub(super) fn options(&self) -> crate::trigger::RunOptions {
        self.plan.options()
    }

    pub(super) fn due(&self) -> Option<Due> {
        if let Next::Due(due) = self.next { Some(due) } else { None }
    }

    pub(super) fn due_on_wall_clock(&self) -> Option<SystemTime> {
        self.due().map(|due| self.context().wall_time_of(due))
    }

    pub(super) fn is_finished(&self) -> bool {
        self.next == Next::Never
    }

    /// Starts the trigger's run, if it is due.
    pub(super) fn start_due_run(&mut self) -> Option<Tick> {
        let due = self.due()?;
        self.reached(due)?;
        let times = self.context().times_of(due);
        self.plan.record(due, times.deadline, times.started);
        (self.next, self.owns_run) = (Next::AfterRun { skip_missed: false }, true);
        Some(Tick::new(times))
    }

    /// Starts a run that the trigger does not hear of.
    pub(super) fn start_extra_run(&mut self, requested: Instant) -> Tick {
        self.owns_run = true;
        Tick::new(self.context().times_of(Due::at(requested)))
    }

    pub(super) fn end_run(&mut self, tick: &Tick) {
        if !mem::take(&mut self.owns_run) {
            return;
        }
        if tick.request() == Request::Stop {
            self.next = Next::Never;
        } else if let Request::NextIn(delay) = tick.request() {
            self.next = Next::Due(self.context().after(delay).uncounted());
        } else if let Next::AfterRun { skip_missed } = self.next {
            self.next = self.next_of_trigger();
            if skip_missed {
                self.skip_missed();
            }
        }
    }

    /// Moves on to the trigger's first run that is still ahead.
    pub(super) fn skip_missed(&mut self) {
        if let Next::AfterRun { skip_missed } = &mut self.next {
            *skip_missed = true;
        }
        let (mut previous, mut pace) = (None, Pace::default());
        // One reading for the whole walk, or a trigger with a tiny period would keep ahead of it.
        let (now, wall_now) = (self.scheduler.now(), self.scheduler.wall_now());
        while let Some(due) = self.due().filter(|&due| has_passed(due, now, wall_now)) {
            // A trigger that does not move on has no later time to offer.
            if previous.replace(due) == Some(due) {
                break;
            }
            let scheduled = match due.without_jitter().instant() {
                Some(instant) => pace.last_missed(instant, now),
                None => self.context().instant_of(due.without_jitter()),
            };
            self.plan.pass(due, scheduled);
            self.next = self.next_of_trigger();
        }
    }

    /// Replaces a time on the wall clock, if it was chosen before that clock was corrected. The job
    /// has to look for itself, because the engine tells only a task that waits on the wall clock.
    pub(super) fn follow_correction(&mut self) {
        if self.due().and_then(Due::wall_time).is_some()
            && self.plan.is_outdated(clock(&self.scheduler))
        {
            self.next = self.next_of_trigger();
        }
    }

    /// A trigger that panics has ended. std's hook has printed why.
    fn next_of_trigger(&mut self) -> Next {
        let next = catch_unwind(AssertUnwindSafe(|| self.plan.next(clock(&self.scheduler))));
        next.ok().flatten().map_or(Next::Never, Next::Due)
    }

    /// The deadline of `due` and the present, if the one has passed.
    fn reached(&self, due: Due) -> Option<(Instant, Instant)> {
        let context = self.context();
        has_passed(due, context.now(), self.scheduler.wall_now())
            .then(|| (context.instant_of(due), context.now()))
    }

    fn context(&self) -> TriggerContext<'_> {
        self.plan.context(clock(&self.scheduler))
    }
}

/// Spots a fixed rate among missed runs, so that a long pause of a quick job costs no long walk.
#[derive(Default)]
struct Pace {
    previous: Option<Instant>,
    period: Duration,
    /// How many runs in a row have kept that period.
    streak: u32,
}

impl Pace {
    const STEADY: u32 = 1000;

    /// The latest deadline up to `now` that is known to follow from `missed`.
    fn last_missed(&mut self, missed: Instant, now: Instant) -> Instant {
        let period = missed - self.previous.replace(missed).unwrap_or(missed);
        self.streak =
            if mem::replace(&mut self.period, period) == period { self.streak + 1 } else { 0 };
        let since_last = (now - missed).as_nanos().checked_rem(period.as_nanos());
        match since_last.filter(|_| self.streak >= Self::STEADY) {
            Some(nanos) => now - Duration::from_nanos(nanos as u64),
            None => missed,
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
