//! A user's closure and its trigger, as the body of a repeating entry.

use super::tick::{Request, Tick};
use super::trigger::{Due, Plan, Trigger, When};
use crate::clock::{Clock, Deadline, Moment, saturating_add};
use crate::entry::{Context, Fired, NextAction, Repeat, RunResult};
use crate::pool::unpinned;

pub(super) struct Repeater<T, F> {
    plan: Plan<T>,
    pub(super) task: F,
    /// The next run as the trigger gave it, to the nanosecond, so that rounding never adds up.
    due: Due,
    /// The same as the entry has it. If the entry fires for another, it was reset.
    deadline: Moment,
}

impl<T: Trigger, F> Repeater<T, F> {
    pub(super) fn new(plan: Plan<T>, task: F, due: Due, clock: &Clock) -> (Self, Deadline) {
        let aim = due.when.aim(clock);
        (Self { plan, task, due, deadline: aim.at }, aim)
    }

    /// What this run is for: what the trigger asked, or else what a `reset` did.
    fn occasion(&self, fired: Fired) -> Due {
        let as_asked = match self.due.when {
            When::At(_) => fired.deadline == self.deadline,
            When::AtWall(_) => fired.by_wall_clock,
        };
        if as_asked { self.due } else { Due::at(fired.deadline.instant()) }
    }

    fn then(&mut self, request: Request, clock: &Clock) -> NextAction {
        let due = match request {
            Request::Stop => return NextAction::Stop,
            Request::NextIn(delay) => Some(Due::at(saturating_add(clock.now(), delay))),
            Request::None => self.plan.next(clock),
        };
        let Some(due) = due else { return NextAction::Exhausted };
        let aim = due.when.aim(clock);
        (self.due, self.deadline) = (due, aim.at);
        NextAction::Again(aim)
    }
}

impl<T: Trigger, F: FnMut(&Tick) + Send + 'static> Repeat for Repeater<T, F> {
    fn lap(&mut self, fired: Fired, Context { clock, panics }: Context<'_>) -> RunResult {
        let Due { when, skipped } = self.occasion(fired);
        let scheduled = match when {
            When::At(instant) => instant,
            When::AtWall(_) => fired.deadline.instant(),
        };
        let started = clock.now();
        self.plan.record(when, scheduled, started);

        let tick = Tick::new(scheduled, started, skipped);
        let runs_unpinned = self.plan.trigger.runs_unpinned();
        let mut run = || (self.task)(&tick);
        let result = panics.catch(|| if runs_unpinned { unpinned(run) } else { run() });
        let returned = result.is_ok();
        let then = match result {
            Err(panic) if self.plan.trigger.stops_on_panic() => NextAction::Fail(panic),
            result => {
                panics.contain(|| drop(result));
                self.then(tick.request(), clock)
            }
        };
        RunResult { returned, then }
    }
}
