//! The wake protocol: how a new deadline reaches a sleeping thread, and is never lost.
//!
//! # The wake time
//!
//! Each shard publishes a [`WakeTime`]: somebody must advance the shard by then. Anybody may lower
//! it. Only a thread that advances the shard raises it, and that thread then takes the inbox once
//! more and lowers it again for what it finds.
//!
//! A producer pushes first and reads the wake time second. Push and take are both read-modify-writes
//! of the inbox's head, so one comes first. If the push does, the take finds the entry. If the take
//! does, the push acquires the raise, so the producer sees the raised time and lowers it. Hence the
//! hot path needs no fence.
//!
//! Filing never raises the wake time, so a producer that helps to empty the inbox hides nothing from
//! a sleeper.
//!
//! # The bell
//!
//! Whoever lowers the wake time rings the [`Bell`]s of the worker and of the watchdog. A sleeper
//! announces its plan, passes the *announce fence*, looks again, and parks. A ringer makes its
//! change, passes the *ring fence*, and reads the plan. One fence comes first: either the second look
//! sees the change, or the ringer sees the plan and unparks.

use crate::clock::Moment;
use crate::sync::thread::{self, Thread};
use crate::sync::{AtomicU64, fence};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

pub(super) struct WakeTime(AtomicU64);

impl WakeTime {
    pub(super) fn never() -> Self {
        Self(AtomicU64::new(Moment::NEVER.micros()))
    }

    pub(super) fn get(&self) -> Moment {
        // Acquire: who sees the raised time also sees the tasks that went into the ring before.
        Moment::from_micros(self.0.load(Acquire))
    }

    #[inline]
    pub(super) fn is_after(&self, deadline: Moment) -> bool {
        // Relaxed: the inbox orders this after a raise.
        deadline.micros() < self.0.load(Relaxed)
    }

    /// True if this lowered it, in which case the caller rings the bells.
    pub(super) fn lower(&self, to: Moment) -> bool {
        // Relaxed: the ring fence orders this before the bells.
        to.micros() < self.0.fetch_min(to.micros(), Relaxed)
    }

    /// Only for the holder of the claim, which must take the inbox afterwards.
    pub(super) fn raise(&self, to: Moment) {
        // Not a store, which might lower it without a bell. Release: pairs with `get`.
        self.0.fetch_max(to.micros(), Release);
    }
}

/// Where one thread sleeps.
pub(crate) struct Bell {
    /// Work from this moment on is covered by the sleeper's own timeout. Zero while it is awake.
    /// Relaxed: the two fences do the ordering.
    covered_from: AtomicU64,
    sleeper: OnceLock<Thread>,
}

impl Bell {
    pub(super) fn new() -> Self {
        Self { covered_from: AtomicU64::new(Moment::ZERO.micros()), sleeper: OnceLock::new() }
    }

    /// Makes the calling thread the sleeper. Must happen before anybody can ring.
    pub(crate) fn adopt(&self) {
        self.sleeper.get_or_init(thread::current);
    }

    /// Calls `park` unless `second_look` finds a reason to stay up. Whatever that looks at, those who
    /// change it ring afterwards.
    pub(crate) fn sleep(
        &self,
        covered_from: Moment,
        second_look: impl FnOnce() -> bool,
        park: impl FnOnce(),
    ) {
        self.covered_from.store(covered_from.micros(), Relaxed);
        fence(SeqCst); // The announce fence.
        if !second_look() {
            park();
        }
        self.covered_from.store(Moment::ZERO.micros(), Relaxed);
    }

    /// Wakes the sleeper if it would oversleep work that is due at `due`.
    pub(crate) fn ring(&self, due: Moment) {
        fence(SeqCst); // The ring fence.
        if due.micros() < self.covered_from.load(Relaxed) {
            self.sleeper.get().inspect(|sleeper| sleeper.unpark());
        }
    }
}
