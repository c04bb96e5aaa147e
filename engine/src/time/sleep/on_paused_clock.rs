//! On tokio's paused clock a sleep waits on one of tokio's own timers. So it wakes exactly when and in
//! the order that those do, which no driver beside the runtime's could promise.

use super::target::{Purpose, Target};
use super::wait::Wait;
use crate::api::Scheduler;
use crate::clock::Clock;
use crate::state::Shared;
use crate::time::budget;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use tokio::runtime::Handle;
use tokio::task::coop;
use tokio::time::{Instant, Sleep, sleep_until};

pub(super) struct OnPausedClock {
    /// It has the target. For a time on the wall clock, whose steps only an alarm follows, it also
    /// does the waiting.
    pub(super) wait: Wait,
    /// The engine that follows the runtime.
    engine: Arc<Shared>,
    sleep: Option<Pin<Box<Sleep>>>,
    has_let_tasks_run: bool,
}

impl OnPausedClock {
    #[cold]
    pub(super) fn new(scheduler: &Scheduler) -> Box<Self> {
        let wait = Wait::new(scheduler, Target::new(scheduler, Purpose::Sleep));
        let engine = Arc::clone(&scheduler.shared);
        Box::new(Self { wait, engine, sleep: None, has_let_tasks_run: false })
    }

    /// As with tokio's own, that is false until it has been polled.
    #[cold]
    pub(super) fn is_elapsed(&self) -> bool {
        match self.deadline() {
            Some(_) => self.sleep.as_ref().is_some_and(|sleep| sleep.is_elapsed()),
            None => self.wait.is_elapsed(),
        }
    }

    #[cold]
    pub(super) fn retarget(&mut self, change: impl FnOnce(&mut Target, &Clock)) {
        self.wait.retarget(change);
        self.has_let_tasks_run = false;
        match (self.deadline(), &mut self.sleep) {
            (Some(deadline), Some(sleep)) => sleep.as_mut().reset(deadline),
            (_, sleep) => *sleep = None,
        }
    }

    /// `None` for a time on the wall clock.
    #[cold]
    pub(super) fn poll(
        &mut self,
        ignores_budget: bool,
        context: &mut Context<'_>,
    ) -> Option<Poll<()>> {
        let (deadline, engine) = (self.deadline()?, &*self.engine);
        let sleep = self.sleep.get_or_insert_with(|| {
            let _entered = engine.settings.runtime.as_ref().map(Handle::enter);
            Box::pin(sleep_until(deadline))
        });
        let has_due_tasks = engine.shards.common().totals().pending > 0
            && engine.shards[0].needed_at() <= engine.clock().moment();
        let poll = match ignores_budget {
            true => Pin::new(&mut coop::unconstrained(sleep)).poll(context),
            false => sleep.as_mut().poll(context),
        };
        // As in virtual time, the tasks that are due at the same time come first.
        if poll.is_ready() && has_due_tasks && !std::mem::replace(&mut self.has_let_tasks_run, true)
        {
            return Some(budget::yield_now(context));
        }
        Some(poll)
    }

    fn deadline(&self) -> Option<Instant> {
        self.wait.target.rounded_instant(self.wait.clock()).map(Instant::from)
    }
}
