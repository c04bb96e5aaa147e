//! On tokio's paused clock a sleep waits on one of tokio's own timers. So it wakes exactly when and in
//! the order that those do, which no driver beside the runtime's could promise.

use super::target::{Purpose, Target};
use super::wait::Wait;
use crate::api::Scheduler;
use crate::clock::Clock;
use crate::driver::tokio::paused;
use crate::time::budget;
use crate::trigger::When;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Instant;

/// A sleep that follows the clock of a tokio runtime, or will once that clock is paused.
pub(super) struct OnPausedClock {
    /// It has the target. It also does the waiting in real time, and for a time on the wall clock.
    pub(super) wait: Wait,
    /// `None` until the clock is seen to be paused.
    paused: Option<Paused>,
}

struct Paused {
    /// The scheduler that follows the runtime.
    scheduler: Scheduler,
    sleep: Option<Pin<Box<tokio::time::Sleep>>>,
    has_let_tasks_run: bool,
}

impl OnPausedClock {
    /// `scheduler` follows a runtime, or else is the global one.
    #[inline]
    pub(super) fn new(scheduler: &Scheduler, purpose: Purpose) -> Self {
        let paused = scheduler.shared.settings.runtime.as_ref().map(|_| Paused {
            scheduler: scheduler.clone(),
            sleep: None,
            has_let_tasks_run: false,
        });
        Self { wait: Wait::new(scheduler, Target::new(scheduler, purpose)), paused }
    }

    #[inline]
    pub(super) fn now(&self) -> Instant {
        if self.paused.is_some() { self.wait.clock().now() } else { paused::now() }
    }

    /// As with tokio's own, that is false until it has been polled.
    #[inline(never)]
    pub(super) fn is_elapsed(&self) -> bool {
        match &self.paused {
            Some(paused) if self.tokio_deadline().is_some() => {
                paused.sleep.as_ref().is_some_and(|sleep| sleep.is_elapsed())
            }
            Some(_) => self.wait.is_elapsed(),
            None => paused::engine().is_none() && self.wait.is_elapsed(),
        }
    }

    #[inline]
    pub(super) fn retarget(&mut self, change: impl FnOnce(&mut Target, &Clock)) {
        self.wait.retarget(change);
        let Some(paused) = &mut self.paused else { return };
        paused.has_let_tasks_run = false;
        match (&mut paused.sleep, self.wait.target.rounded_instant(self.wait.clock())) {
            (Some(sleep), Some(deadline)) => sleep.as_mut().reset(deadline.into()),
            (sleep, _) => *sleep = None,
        }
    }

    /// `None` if it is not for tokio's timers to wait for.
    #[inline(never)]
    pub(super) fn poll(
        &mut self,
        ignores_budget: bool,
        context: &mut Context<'_>,
    ) -> Option<Poll<()>> {
        if self.paused.is_none() {
            let scheduler = Scheduler::new(paused::engine()?);
            let deadline = When::At(self.wait.target.instant(self.wait.clock()));
            *self = Self::new(&scheduler, Purpose::Sleep);
            self.wait.retarget(|target, clock| target.set(deadline, clock));
        }
        let deadline = self.tokio_deadline()?;
        Some(self.paused.as_mut()?.poll(deadline, ignores_budget, context))
    }

    fn tokio_deadline(&self) -> Option<Instant> {
        self.wait.target.rounded_instant(self.wait.clock())
    }
}

impl Paused {
    #[cold]
    fn poll(
        &mut self,
        deadline: Instant,
        ignores_budget: bool,
        context: &mut Context<'_>,
    ) -> Poll<()> {
        let engine = &*self.scheduler.shared;
        let sleep = self.sleep.get_or_insert_with(|| {
            let _entered = engine.settings.runtime.as_ref().map(tokio::runtime::Handle::enter);
            Box::pin(tokio::time::sleep_until(deadline.into()))
        });
        let has_due_tasks = engine.shards.common().totals().pending > 0
            && engine.shards[0].needed_at() <= engine.clock().moment();
        let poll = match ignores_budget {
            true => Pin::new(&mut tokio::task::coop::unconstrained(sleep)).poll(context),
            false => sleep.as_mut().poll(context),
        };
        // As in virtual time, the tasks that are due at the same time come first.
        if poll.is_ready() && has_due_tasks && !std::mem::replace(&mut self.has_let_tasks_run, true)
        {
            return budget::yield_now(context);
        }
        poll
    }
}
