//! Making a sleep.

use super::Sleep;
#[cfg(feature = "tokio")]
use super::on_runtime_clock::OnRuntimeClock;
use super::target::{Purpose, Setting};
use super::variant::Variant;
use super::wait::Wait;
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
        match delay {
            Duration::ZERO => self.make_out_of_line(Setting::Now(self.now()), purpose),
            _ => self.make(Setting::After(delay), purpose),
        }
    }

    #[inline]
    pub(crate) fn until(self, deadline: Instant, purpose: Purpose) -> Sleep {
        self.make(Setting::At(deadline), purpose)
    }

    /// The present on the clock of its sleeps.
    #[inline]
    pub(crate) fn now(self) -> Instant {
        if self.is_ambient() { crate::api::now_in_runtime() } else { self.scheduler().now() }
    }

    #[inline(never)]
    pub(in crate::time) fn make_out_of_line(self, setting: Setting, purpose: Purpose) -> Sleep {
        self.make(setting, purpose)
    }

    #[inline(always)]
    fn make(self, setting: Setting, purpose: Purpose) -> Sleep {
        let scheduler = self.scheduler();
        #[cfg(feature = "tokio")]
        if scheduler.shared.follows_a_runtime() {
            let (deadline, _) = setting.counted_from(|| self.now());
            return Sleep(Variant::OnRuntimeClock(OnRuntimeClock::paused(
                scheduler.clone(),
                deadline,
            )));
        }
        #[cfg(feature = "test-util")]
        if self.is_ambient() {
            let wait = Wait::new(scheduler, setting.counted_from(|| self.now()).1, purpose);
            return Sleep(Variant::OnRuntimeClock(OnRuntimeClock::Running(wait)));
        }
        Sleep(Variant::Plain(Wait::new(scheduler, setting, purpose)))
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
