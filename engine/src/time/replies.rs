//! A reply beats its timeout.
//!
//! A runtime's own timers fire just after it has polled for I/O. Ours can wake a task from outside,
//! before the runtime has noticed a socket that has long been ready. So a sleep that is due first
//! lets the runtime catch up, in up to two steps:
//!
//! 1. On tokio, it waits for the runtime's next poll for I/O.
//! 2. If it is then very late, the executor has been stalled, and it waits a moment longer. That is
//!    all that can be done on other executors. tokio needs it too if it has several workers, because
//!    one skips its poll while another is in the middle of one.

use crate::clock::Moment;
use std::task::Context;
use std::time::Duration;

/// What a sleep that is over twice this late gives the reactor.
const MOMENT: Duration = Duration::from_millis(1);

/// Where a due sleep is in those steps.
pub(super) enum CatchUp {
    #[cfg(feature = "tokio")]
    Reactor(on_tokio::Reactor),
    Until(Moment),
}

/// What a due sleep is to do next.
pub(super) enum Step {
    Ready,
    /// Be pending, and have the task woken at this moment if nothing else does it sooner.
    WakeAt(Moment),
}

impl CatchUp {
    /// For a sleep whose task has been waiting. `None` if there is nothing to catch up with.
    #[cfg_attr(not(feature = "tokio"), expect(unused_variables))]
    pub(super) fn after_waiting(
        deadline: Moment,
        now: Moment,
        context: &Context<'_>,
    ) -> Option<Self> {
        #[cfg(feature = "tokio")]
        if let Some(reactor) = on_tokio::Reactor::watch(now, context) {
            return Some(Self::Reactor(reactor));
        }
        Self::after_a_stall(deadline, now)
    }

    /// For a sleep that is due at its first poll. It must not always wait, or a `select!` that makes
    /// it anew in each round would never see it beside a busy branch.
    #[cfg_attr(not(feature = "tokio"), expect(unused_variables))]
    pub(super) fn already_due(
        deadline: Moment,
        now: Moment,
        context: &Context<'_>,
    ) -> Option<Self> {
        #[cfg(feature = "tokio")]
        if !on_tokio::has_polled_since(deadline) {
            return on_tokio::Reactor::watch(now, context).map(Self::Reactor);
        }
        None
    }

    fn after_a_stall(deadline: Moment, now: Moment) -> Option<Self> {
        (now.since(deadline) > 2 * MOMENT).then(|| Self::Until(now.after(MOMENT)))
    }

    #[cfg_attr(not(feature = "tokio"), expect(unused_variables))]
    pub(super) fn step(&mut self, deadline: Moment, now: Moment, context: &Context<'_>) -> Step {
        match self {
            #[cfg(feature = "tokio")]
            Self::Reactor(reactor) => match reactor.step(now, context) {
                Step::Ready if reactor.may_have_skipped() => {
                    *self = Self::after_a_stall(deadline, now).unwrap_or(Self::Until(now));
                    self.step(deadline, now, context)
                }
                step => step,
            },
            Self::Until(until) if now < *until => Step::WakeAt(*until),
            Self::Until(_) => Step::Ready,
        }
    }
}

#[cfg(feature = "tokio")]
mod on_tokio;
