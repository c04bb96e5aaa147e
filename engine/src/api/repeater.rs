//! A user's closure and its trigger, as the body of a repeating entry.

use crate::clock::{Clock, Moment, Resolution, WallTime, saturating_add};
use crate::entry::{Deadline, NextAction, Ran, Repeat, RunContext, RunResult};
use crate::pool::unpinned;
use crate::state::wall_deadline;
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
        let deadline = match due.start() {
            When::At(instant) => resolution.round(clock.at(instant), clock).into(),
            When::AtWall(time) => wall_deadline(time, resolution, clock),
        };
        (Self { plan, task, due, deadline: deadline.at, resolution }, deadline)
    }

    /// What this run is for: what the trigger asked, or else what a `reset` did.
    fn occasion(&self, fired: Deadline, clock: &Clock) -> Due {
        let as_asked = match self.due.start() {
            When::At(_) => fired.at == self.deadline,
            When::AtWall(_) => fired.basis.is_some(),
        };
        if as_asked { self.due } else { Due::at(clock.instant(fired.at)) }
    }

    fn go_on(&mut self, due: Option<Due>, clock: &Clock) -> NextAction {
        let Some(due) = due else { return NextAction::Exhausted };
        let deadline = match due.start() {
            When::At(instant) => self.resolution.round(clock.next_run_at(instant), clock).into(),
            When::AtWall(time) => wall_deadline(time, self.resolution, clock),
        };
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
    fn run(&mut self, fired: Deadline, RunContext { clock, panics }: RunContext<'_>) -> RunResult {
        if fired.basis.is_some_and(|basis| !clock.read().has_reached(WallTime(basis.0))) {
            // The wall clock has been put back, perhaps so far that the trigger must choose again.
            let is_outdated = self.plan.is_outdated(clock);
            let due = if is_outdated { self.plan.next(clock) } else { Some(self.due) };
            return RunResult { ran: Ran::NotYet, next: self.go_on(due, clock) };
        }
        let due = self.occasion(fired, clock);
        let times = self.plan.context(clock).times_of(due);
        self.plan.record(due, times.deadline, times.started);

        let (tick, options) = (Tick::new(times), self.plan.options());
        let mut run = || (self.task)(&tick);
        let result = panics.catch(|| if options.is_unpinned { unpinned(run) } else { run() });
        let ran = if result.is_ok() { Ran::Returned } else { Ran::Panicked };
        let next = match result {
            Err(panic) if options.stops_on_panic => NextAction::Fail(panic),
            result => {
                panics.contain(|| drop(result));
                self.after_run(tick.request(), clock)
            }
        };
        RunResult { ran, next }
    }
}
