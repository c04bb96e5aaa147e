//! Hands each call on a sleep to the code for the clock that it follows.

#[cfg(feature = "tokio")]
use super::on_runtime_clock::OnRuntimeClock;
use super::on_wall_clock::OnWallClock;
use super::target::Setting;
use super::wait::{PolledAs, Wait};
use crate::clock::Clock;
use std::task::{Context, Poll};
use std::time::Instant;

/// The tag is a word of its own. Hidden in an instant's nanoseconds, it makes each move of a sleep a
/// misaligned copy that the next read has to wait for.
#[repr(usize)]
pub(super) enum Variant {
    /// On its engine's monotonic clock.
    Plain(Wait),
    OnWallClock(Box<OnWallClock>),
    #[cfg(feature = "tokio")]
    OnRuntimeClock(OnRuntimeClock),
}

/// Evaluates `$call` for whichever variant there is. All have methods of the same names.
macro_rules! each {
    ($variant:expr, $sleep:ident => $call:expr) => {
        match $variant {
            Variant::Plain($sleep) => $call,
            Variant::OnWallClock($sleep) => $call,
            #[cfg(feature = "tokio")]
            Variant::OnRuntimeClock($sleep) => $call,
        }
    };
}

impl Variant {
    /// The clock of the engine that it waits on.
    pub(super) fn clock(&self) -> &Clock {
        each!(self, sleep => sleep.clock())
    }

    #[inline]
    pub(super) fn now(&self) -> Instant {
        each!(self, sleep => sleep.now())
    }

    #[inline]
    pub(super) fn deadline(&self) -> Instant {
        each!(self, sleep => sleep.deadline())
    }

    #[inline]
    pub(super) fn is_elapsed(&self) -> bool {
        each!(self, sleep => sleep.is_elapsed())
    }

    #[inline(always)]
    pub(super) fn set(&mut self, setting: Setting) {
        each!(self, sleep => sleep.set(setting));
    }

    #[inline]
    pub(super) fn poll(&mut self, role: PolledAs, context: &mut Context<'_>) -> Poll<()> {
        each!(self, sleep => sleep.poll(role, context))
    }
}
