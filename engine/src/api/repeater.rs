//! A user's closure and its trigger, as the body of a repeating entry.

use crate::clock::{Clock, Deadline, Moment, Resolution, saturating_add};
use crate::entry::{Context, Fired, NextAction, Repeat, RunResult};
use crate::pool::unpinned;
use crate::trigger::{Due, Plan, Trigger, When};
use crate::trigger::{Request, Tick};

pub(super) struct Repeater<T, F> {
    plan: Plan<T>,
    pub(super) task: F,
    /// The next run as the trigger gave it, to the nanosecond, so that rounding never adds up.
    due: Due,
    /// The same as the entry has it. If the entry fires for another, it was reset.
    deadline: Moment,
    resolution: Resolution,
}

impl<T: Trigger, F> Repeater<T, F> {
    pub(super) fn new(
        plan: Plan<T>,
        task: F,
        due: Due,
        resolution: Resolution,
        clock: &Clock,
    ) -> (Self, Deadline) {
        let deadline = resolution.round_either(due.start().deadline(clock), clock);
        (Self { plan, task, due, deadline: deadline.at, resolution }, deadline)
    }

    /// What this run is for: what the trigger asked, or else what a `reset` did.
    fn occasion(&self, fired: Fired, clock: &Clock) -> Due {
        let as_asked = match self.due.start() {
            When::At(_) => fired.deadline == self.deadline,
            When::AtWall(_) => fired.by_wall_clock,
        };
        if as_asked { self.due } else { Due::at(clock.instant(fired.deadline)) }
    }

    fn go_on(&mut self, due: Option<Due>, clock: &Clock) -> NextAction {
        let Some(due) = due else { return NextAction::Exhausted };
        let deadline = match due.start() {
            When::At(instant) => clock.next_run_at(instant).into(),
            When::AtWall(time) => clock.at_wall(time),
        };
        let deadline = self.resolution.round_either(deadline, clock);
        (self.due, self.deadline) = (due, deadline.at);
        NextAction::Again(deadline)
    }

    fn after_run(&mut self, request: Request, clock: &Clock) -> NextAction {
        let due = match request {
            Request::Stop => return NextAction::Stop,
            Request::NextIn(delay) => Some(Due::at(saturating_add(clock.now(), delay)).uncounted()),
            Request::None => self.plan.next(clock),
        };
        self.go_on(due, clock)
    }
}

impl<T: Trigger, F: FnMut(&Tick) + Send + 'static> Repeat for Repeater<T, F> {
    fn run(&mut self, fired: Fired, Context { clock, panics }: Context<'_>) -> RunResult {
        let due = self.occasion(fired, clock);
        let times = self.plan.context(clock).times_of(due);
        self.plan.record(due, times.deadline, times.started);

        let (tick, options) = (Tick::new(times), self.plan.options());
        let mut run = || (self.task)(&tick);
        let result = panics.catch(|| if options.is_unpinned { unpinned(run) } else { run() });
        let returned = result.is_ok();
        let next = match result {
            Err(panic) if options.stops_on_panic => NextAction::Fail(panic),
            result => {
                panics.contain(|| drop(result));
                self.after_run(tick.request(), clock)
            }
        };
        RunResult { returned, next }
    }

    fn revise(&mut self, Context { clock, .. }: Context<'_>) -> NextAction {
        let due = if self.plan.is_outdated(clock) { self.plan.next(clock) } else { Some(self.due) };
        self.go_on(due, clock)
    }
}
