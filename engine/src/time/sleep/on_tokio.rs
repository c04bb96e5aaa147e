//! On tokio's paused clock a sleep waits on one of tokio's own timers. So it wakes exactly when and in
//! the order that those do, which no driver beside the runtime's could promise.

use super::{Sleep, Stage};
use crate::clock::{Clock, Resolution};
use crate::time::budget;
use crate::trigger::When;
use std::pin::Pin;
use std::task::{Context, Poll};
use tokio::runtime::Handle;

pub(super) struct Timer {
    sleep: Pin<Box<tokio::time::Sleep>>,
    has_let_tasks_run: bool,
}

impl Sleep {
    #[inline]
    pub(in crate::time) fn is_on_tokio(&self) -> bool {
        self.runtime().is_some()
    }

    #[inline]
    fn runtime(&self) -> Option<&Handle> {
        match self.clock() {
            Clock::Simulated(clock) => clock.runtime(),
            _ => None,
        }
    }

    /// `None` for a time on the wall clock, whose steps only an alarm follows.
    fn tokio_deadline(&self) -> Option<tokio::time::Instant> {
        match self.asked {
            Some(When::AtWall(_)) => None,
            Some(When::At(instant)) if self.resolution == Resolution::FINEST => {
                Some(instant.into())
            }
            _ => Some(self.clock().instant(self.deadline).into()),
        }
    }

    #[cold]
    pub(super) fn is_elapsed_on_tokio(&self) -> bool {
        match &self.stage {
            Stage::OnTokio(timer) => timer.sleep.is_elapsed(),
            _ => self.tokio_deadline().is_none() && self.is_due(),
        }
    }

    /// False if it is not waiting on one of tokio's timers.
    #[inline]
    pub(super) fn reset_on_tokio(&mut self) -> bool {
        let deadline = matches!(self.stage, Stage::OnTokio(_)).then(|| self.tokio_deadline());
        let (Stage::OnTokio(timer), Some(Some(deadline))) = (&mut self.stage, deadline) else {
            return false;
        };
        timer.sleep.as_mut().reset(deadline);
        timer.has_let_tasks_run = false;
        true
    }

    /// `None` if it is not for tokio's timers to wait for.
    #[inline]
    pub(super) fn poll_on_tokio(&mut self, context: &mut Context<'_>) -> Option<Poll<()>> {
        #[cfg(feature = "test-util")]
        if let Some(paused) = self.is_ambient.then(crate::api::on_paused_clock).flatten() {
            *self = paused.sleep_until(self.deadline());
        }
        self.is_on_tokio().then(|| self.poll_timer(context))?
    }

    #[cold]
    fn poll_timer(&mut self, context: &mut Context<'_>) -> Option<Poll<()>> {
        let runtime = self.runtime()?;
        if !matches!(self.stage, Stage::OnTokio(_)) {
            let deadline = self.tokio_deadline()?;
            let sleep = {
                let _entered = runtime.enter();
                Box::pin(tokio::time::sleep_until(deadline))
            };
            self.stage = Stage::OnTokio(Box::new(Timer { sleep, has_let_tasks_run: false }));
        }
        let has_due_tasks = self.shards().common().totals().pending > 0
            && self.shards()[0].needed_at() <= self.clock().moment();
        let Stage::OnTokio(timer) = &mut self.stage else { unreachable!("it has just been set") };
        let poll = timer.sleep.as_mut().poll(context);
        // As in virtual time, the tasks that are due at the same time come first.
        if poll.is_ready()
            && has_due_tasks
            && !std::mem::replace(&mut timer.has_let_tasks_run, true)
        {
            return Some(budget::yield_now(context));
        }
        Some(poll)
    }
}
