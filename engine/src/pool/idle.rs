//! How a thread goes idle, is called back to work, and stops.
//!
//! ```text
//! Stopped ──start──▶ Active ──enter──▶ Idle ──notify──▶ Notified
//!    ▲                 ▲ ▲──── leave ───┘ │                │
//!    │                 └──────────────────┼───── leave ────┘
//!    └─────────────── stop ───────────────┘
//! ```
//!
//! Only `notify` comes from another thread. It is a CAS from `Idle`, and so is `stop`, so a thread that
//! has been counted on never stops, and no two callers count on the same thread.

use crate::clock::Moment;
use crate::shard::{Parker, Wakeup};
use crate::sync::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Stopped,
    Active,
    /// Parked, or about to be.
    Idle,
    /// Called to help, and not up yet.
    Notified,
}

/// All accesses are relaxed. Work itself passes through the shards and the backlog, and the fences of
/// the parker order a notification against the sleep.
pub(crate) struct Idle(AtomicU32);

impl Idle {
    pub(crate) fn new() -> Self {
        Self(AtomicU32::new(Status::Stopped as u32))
    }

    pub(crate) fn status(&self) -> Status {
        [Status::Stopped, Status::Active, Status::Idle, Status::Notified]
            [self.0.load(Relaxed) as usize]
    }

    /// Sets the status of a thread that is about to be started, or that could not be.
    pub(crate) fn set_started(&self, started: bool) {
        self.0.store(if started { Status::Active } else { Status::Stopped } as u32, Relaxed);
    }

    pub(crate) fn enter(&self) {
        debug_assert_eq!(self.status(), Status::Active);
        self.0.store(Status::Idle as u32, Relaxed);
    }

    pub(crate) fn is_notified(&self) -> bool {
        self.status() == Status::Notified
    }

    /// Parks an idle thread, unless it has been notified or `is_wanted`.
    pub(crate) fn park(
        &self,
        parker: &Parker,
        until: Moment,
        timeout: Option<Duration>,
        is_wanted: impl FnOnce() -> bool,
    ) -> Wakeup {
        parker.park(until, timeout, || self.is_notified() || is_wanted())
    }

    /// Returns whether the thread was notified.
    pub(crate) fn leave(&self) -> bool {
        self.0.swap(Status::Active as u32, Relaxed) == Status::Notified as u32
    }

    /// False if the thread has been notified, and so must go on.
    pub(crate) fn stop(&self) -> bool {
        self.change_idle_to(Status::Stopped)
    }

    /// Wakes the thread, which sleeps on `parker`. False if it is not idle.
    pub(crate) fn notify(&self, parker: &Parker) -> bool {
        let was_idle = self.status() == Status::Idle && self.change_idle_to(Status::Notified);
        if was_idle {
            parker.unpark();
        }
        was_idle
    }

    fn change_idle_to(&self, status: Status) -> bool {
        self.0.compare_exchange(Status::Idle as u32, status as u32, Relaxed, Relaxed).is_ok()
    }
}
