//! Making a sleep.

#[cfg(feature = "tokio")]
use super::on_paused_clock::OnPausedClock;
use super::target::{Purpose, Target};
use super::wait::Wait;
use super::{Sleep, Variant};
use crate::api::Scheduler;
use crate::state::Mode;
use std::time::{Duration, Instant};

/// A scheduler, as the maker of sleeps.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    /// The code has named it.
    Named(&'a Scheduler),
    /// The code has named none, or has named the global one for a library. With `test-util`, the
    /// global scheduler then stands for the runtime's own clock.
    Ambient(&'a Scheduler),
}

impl<'a> Source<'a> {
    #[inline(always)]
    pub(crate) fn after(self, delay: Duration, purpose: Purpose) -> Sleep {
        let scheduler = self.scheduler();
        if delay.is_zero() || scheduler.shared.follows_a_runtime() {
            return self.after_in_two_steps(delay, purpose);
        }
        let (mut target, clock) = (Target::new(scheduler, purpose), scheduler.shared.clock());
        match self.is_ambient() {
            true => target.set_after_instant(self.now(), delay, clock),
            false => target.set_after(delay, clock),
        }
        self.plain(target)
    }

    /// For the cases that `reset_after` treats in a way of their own.
    #[cold]
    fn after_in_two_steps(self, delay: Duration, purpose: Purpose) -> Sleep {
        let mut sleep = self.never(purpose);
        sleep.reset_after(delay);
        sleep
    }

    #[inline]
    pub(crate) fn until(self, deadline: Instant, purpose: Purpose) -> Sleep {
        let mut sleep = self.never(purpose);
        sleep.reset_at(deadline);
        sleep
    }

    #[inline]
    pub(in crate::time) fn never(self, purpose: Purpose) -> Sleep {
        let scheduler = self.scheduler();
        #[cfg(feature = "tokio")]
        if scheduler.shared.follows_a_runtime() {
            return Sleep(Variant::OnPausedClock(OnPausedClock::new(scheduler)));
        }
        self.plain(Target::new(scheduler, purpose))
    }

    /// The present on the clock of its sleeps.
    #[inline]
    pub(crate) fn now(self) -> Instant {
        if self.is_ambient() { crate::api::now_in_runtime() } else { self.scheduler().now() }
    }

    #[inline(always)]
    fn plain(self, target: Target) -> Sleep {
        let mut wait = Wait::new(self.scheduler(), target);
        wait.is_ambient = self.is_ambient();
        Sleep(Variant::Plain(wait))
    }

    #[inline]
    fn scheduler(self) -> &'a Scheduler {
        let (Self::Named(scheduler) | Self::Ambient(scheduler)) = self;
        scheduler
    }

    /// Whether it stands for the runtime's own clock.
    #[inline]
    fn is_ambient(self) -> bool {
        cfg!(feature = "test-util")
            && matches!(self, Self::Ambient(scheduler) if scheduler.shared.mode == Mode::Global)
    }
}
