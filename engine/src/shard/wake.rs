//! The wake protocol: how a new deadline reaches a sleeping thread, and is never lost.
//!
//! # The wake time
//!
//! Each shard publishes a *wake time*, by which somebody must take its next turn. Anybody may lower the
//! wake time. Only a turn raises it, and a raise can overwrite a request that the turn has not seen. So
//! the turn then takes the inboxes once more, and lowers the wake time again for what it finds.
//!
//! A producer pushes first and lowers the wake time second. Push and take are both read-modify-writes
//! of the inbox's head, so one of them comes first. If the push does, the take finds what was pushed.
//! If the take does, the push acquires the raise, so the producer sees the raised time and lowers it.
//!
//! A producer that finds `QUEUED` or `INBOX` set does not push, and the same argument holds for the word with
//! that flag. The shard clears the flag and reads the deadline in one read-modify-write, which either sees
//! the producer's change, or comes first and leaves the push to the producer.
//!
//! # Who is woken
//!
//! A shard may have a worker, which sleeps until the wake time. Every shard has a *supervisor*, which
//! sleeps until the wake time plus the shard's *grace*. In a pool the supervisor is the watchdog, which steps in
//! if the worker has not come. Elsewhere there is no worker, and the supervisor is the driver.
//!
//! A producer checks both [`Parker`]s even if the wake time was low enough already, because whoever
//! lowered it may have been preempted before its own check.

use super::Shard;
use super::parker::Parker;
use crate::clock::Moment;
use crate::sync::{AtomicU64, fence};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

pub(super) struct WakeState {
    time: AtomicU64,
    /// Where the shard's worker sleeps.
    parker: Parker,
    /// In microseconds. Relaxed: the fences of the supervisor's parker order the accesses.
    grace: AtomicU64,
}

impl WakeState {
    pub(super) fn new() -> Self {
        let time = AtomicU64::new(Moment::NEVER.micros());
        Self { time, parker: Parker::new(), grace: AtomicU64::new(0) }
    }
}

impl Shard {
    /// Somebody must advance the shard by then.
    #[inline]
    pub(crate) fn wake_time(&self) -> Moment {
        // Acquire: who sees the raised time also sees the tasks that became ready before.
        Moment::from_micros(self.wake.time.load(Acquire))
    }

    pub(crate) fn parker(&self) -> &Parker {
        &self.wake.parker
    }

    /// When the supervisor is to step in.
    pub(crate) fn overdue_at(&self) -> Moment {
        self.needed_at().after(self.grace())
    }

    /// Says for how long due work may wait before the supervisor steps in. The grace is zero at first.
    #[inline]
    pub(crate) fn set_grace(&self, grace: Duration) {
        let before = self.grace();
        if grace != before {
            self.wake.grace.store(grace.as_micros() as u64, Relaxed);
        }
        if grace < before {
            // Either a producer sees the shorter grace, or we see its wake time.
            fence(SeqCst);
            self.common.supervisor.unpark_before(self.overdue_at());
        }
    }

    #[inline]
    pub(crate) fn grace(&self) -> Duration {
        Duration::from_micros(self.wake.grace.load(Relaxed))
    }

    /// Makes sure that the shard is advanced by `time`.
    pub(super) fn request(&self, time: Moment) {
        // Relaxed: an inbox, a flag or the lock orders these accesses after a raise, as the top of this file
        // explains. The fence orders them before the look at the parkers.
        if time.micros() < self.wake.time.load(Relaxed) {
            self.wake.time.fetch_min(time.micros(), Relaxed);
            self.common.clock.notify_earlier();
        }
        fence(SeqCst);
        self.wake.parker.unpark_before(time);
        self.common.supervisor.unpark_before(time.after(self.grace()));
    }

    /// Only under the lock, and the caller must take the inboxes afterwards.
    pub(super) fn raise_wake_time(&self, time: Moment) {
        // Release: pairs with `wake_time`. A plain store could lower the time, and then no `request`
        // would tell whoever moves a simulated clock.
        self.wake.time.fetch_max(time.micros(), Release);
    }
}
