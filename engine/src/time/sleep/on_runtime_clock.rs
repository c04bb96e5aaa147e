//! A sleep on the clock of a tokio runtime, which a test may pause.
//!
//! On a paused clock it waits on one of tokio's own timers. So it wakes exactly when and in the order
//! that those do, which no driver beside the runtime's could promise.

use super::target::Setting;
use super::wait::PolledAs;
#[cfg(feature = "test-util")]
use super::wait::Wait;
use crate::api::Scheduler;
use crate::clock::Clock;
#[cfg(feature = "test-util")]
use crate::driver::tokio::paused;
use crate::time::budget;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Instant;
use tokio::runtime::Handle;
use tokio::task::coop;
use tokio::time::{Sleep, sleep_until};

pub(super) enum OnRuntimeClock {
    /// The clock has not been seen paused, so the sleep waits as any other does.
    #[cfg(feature = "test-util")]
    Running(Wait),
    Paused(Box<Paused>),
}

pub(super) struct Paused {
    /// Its engine follows the runtime.
    scheduler: Scheduler,
    deadline: Instant,
    sleep: Option<Pin<Box<Sleep>>>,
    has_let_tasks_run: bool,
}

impl OnRuntimeClock {
    #[cold]
    pub(super) fn paused(scheduler: Scheduler, deadline: Instant) -> Self {
        Self::Paused(Box::new(Paused {
            scheduler,
            deadline,
            sleep: None,
            has_let_tasks_run: false,
        }))
    }

    pub(super) fn clock(&self) -> &Clock {
        match self {
            #[cfg(feature = "test-util")]
            Self::Running(wait) => wait.clock(),
            Self::Paused(paused) => paused.scheduler.shared.clock(),
        }
    }

    #[inline]
    pub(super) fn now(&self) -> Instant {
        match self {
            #[cfg(feature = "test-util")]
            Self::Running(_) => paused::now(),
            Self::Paused(paused) => paused.scheduler.now(),
        }
    }

    pub(super) fn deadline(&self) -> Instant {
        match self {
            #[cfg(feature = "test-util")]
            Self::Running(wait) => wait.deadline(),
            Self::Paused(paused) => paused.deadline,
        }
    }

    /// On a paused clock that is false until it has been polled, as with tokio's own.
    pub(super) fn is_elapsed(&self) -> bool {
        match self {
            #[cfg(feature = "test-util")]
            Self::Running(wait) => paused::engine().is_none() && wait.is_elapsed(),
            Self::Paused(paused) => paused.sleep.as_ref().is_some_and(|sleep| sleep.is_elapsed()),
        }
    }

    #[inline]
    pub(super) fn set(&mut self, setting: Setting) {
        let (deadline, _setting) = setting.counted_from(|| self.now());
        match self {
            #[cfg(feature = "test-util")]
            Self::Running(wait) => wait.set(_setting),
            Self::Paused(paused) => paused.set(deadline),
        }
    }

    #[inline]
    pub(super) fn poll(&mut self, role: PolledAs, context: &mut Context<'_>) -> Poll<()> {
        match self {
            #[cfg(feature = "test-util")]
            Self::Running(wait) => match (!paused::seems_real(wait.clock())).then(paused::engine) {
                Some(Some(engine)) => {
                    *self = Self::paused(Scheduler::new(engine), wait.deadline());
                    self.poll(role, context)
                }
                _ => wait.poll(role, context),
            },
            Self::Paused(paused) => paused.poll(role, context),
        }
    }
}

impl Paused {
    #[cold]
    fn set(&mut self, deadline: Instant) {
        (self.deadline, self.has_let_tasks_run) = (deadline, false);
        let rounded = self.rounded();
        self.sleep.iter_mut().for_each(|sleep| sleep.as_mut().reset(rounded));
    }

    #[cold]
    fn poll(&mut self, role: PolledAs, context: &mut Context<'_>) -> Poll<()> {
        let (deadline, engine) = (self.rounded(), &*self.scheduler.shared);
        let sleep = self.sleep.get_or_insert_with(|| {
            let _entered = engine.settings.runtime.as_ref().map(Handle::enter);
            Box::pin(sleep_until(deadline))
        });
        let has_due_tasks = engine.shards.common().totals().pending > 0
            && engine.shards[0].needed_at() <= engine.clock().moment();
        let poll = match role {
            PolledAs::Limit { had_budget: true } => {
                Pin::new(&mut coop::unconstrained(sleep)).poll(context)
            }
            _ => sleep.as_mut().poll(context),
        };
        // As in virtual time, the tasks that are due at the same time come first.
        if poll.is_ready() && has_due_tasks && !mem::replace(&mut self.has_let_tasks_run, true) {
            return budget::yield_now(context);
        }
        poll
    }

    fn rounded(&self) -> tokio::time::Instant {
        let Scheduler { resolution, shared, .. } = &self.scheduler;
        resolution.round_instant(self.deadline, shared.clock()).into()
    }
}
