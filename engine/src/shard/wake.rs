//! The wake protocol: how a new deadline reaches a sleeping thread, and is never lost.
//!
//! # The wake time
//!
//! Each shard publishes a *wake time*, by which somebody must advance it. Anybody may lower it. Only a
//! thread that advances the shard raises it, and that thread then takes the inboxes once more, and
//! lowers it again for what it finds.
//!
//! A producer pushes first and lowers the wake time second. Push and take are both read-modify-writes
//! of the inbox's head, so one of them comes first. If the push does, the take finds what was pushed.
//! If the take does, the push acquires the raise, so the producer sees the raised time and lowers it.
//!
//! # The parker
//!
//! A sleeper announces until when it will sleep, passes a fence, looks for work once more, and parks. A
//! producer makes its change, passes a fence, and reads the announcement. One of the fences comes
//! first. So either the second look sees the change, or the producer sees the sleeper and unparks it.
//!
//! # A producer that stops halfway
//!
//! No producer takes another's word for it that the sleeper is being woken. It checks the parker even
//! if the wake time was low enough already, and it makes the system call even if another is about to.
//! Only a call that has returned spares the others theirs. That is why this is not std's `unpark`.

use super::Shard;
use crate::clock::Moment;
use crate::sync::{AtomicBool, AtomicU64, Futex, fence};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

/// How long due work may wait before the watchdog finds another thread for it.
pub(crate) const GRACE: Duration = Duration::from_millis(1);

pub(super) struct WakeState {
    time: AtomicU64,
    /// Where the shard's worker sleeps.
    parker: Parker,
    /// The worker is in a slow task. Relaxed: the fences of the watchdog's parker order it.
    unattended: AtomicBool,
}

impl WakeState {
    pub(super) fn new() -> Self {
        let time = AtomicU64::new(Moment::NEVER.micros());
        Self { time, parker: Parker::new(), unattended: AtomicBool::new(false) }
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

    /// When the watchdog is to step in: at once if it is clear that the worker will not come.
    pub(crate) fn overdue_at(&self) -> Moment {
        self.needed_at().after(self.grace())
    }

    /// Says whether the shard's worker is in a slow task.
    pub(crate) fn set_unattended(&self, unattended: bool) {
        if self.wake.unattended.load(Relaxed) == unattended {
            return;
        }
        self.wake.unattended.store(unattended, Relaxed);
        if unattended {
            // Either a producer sees the flag, or we see its wake time.
            fence(SeqCst);
            self.common.watchdog.unpark_before(self.needed_at());
        }
    }

    fn grace(&self) -> Duration {
        if self.wake.unattended.load(Relaxed) { Duration::ZERO } else { GRACE }
    }

    /// Makes sure that the shard is advanced by `time`.
    pub(super) fn request(&self, time: Moment) {
        // Relaxed: an inbox or the lock orders these after a raise, and the fence before the parkers.
        if time.micros() < self.wake.time.load(Relaxed) {
            self.wake.time.fetch_min(time.micros(), Relaxed);
            self.common.clock.notify_earlier();
        }
        fence(SeqCst);
        self.wake.parker.unpark_before(time);
        self.common.watchdog.unpark_before(time.after(self.grace()));
    }

    /// Only under the lock, and the caller must take the inboxes afterwards.
    pub(super) fn raise_wake_time(&self, time: Moment) {
        // Not a store, which might lower it and tell nobody. Release: pairs with `wake_time`.
        self.wake.time.fetch_max(time.micros(), Release);
    }
}

/// The low bits of a parker's word. The others count the sleeps, so that a slow producer cannot take
/// one sleep for another.
const STATE_MASK: u32 = 0b11;
const AWAKE: u32 = 0;
const PARKED: u32 = 1;
/// The sleeper can no longer fall asleep, but may be asleep already.
const UNPARKING: u32 = 2;

/// Where one thread sleeps. All accesses are relaxed, because the two fences do the ordering.
pub(crate) struct Parker {
    word: Futex,
    /// The sleeper is awake by then, without being unparked.
    until: AtomicU64,
}

/// Why [`Parker::park`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wakeup {
    /// The timeout has passed, or the system has woken the thread for no reason.
    Timeout,
    /// It was unparked, or its second look found a reason to stay awake.
    Early,
}

impl Parker {
    pub(crate) fn new() -> Self {
        Self { word: Futex::new(AWAKE), until: AtomicU64::new(Moment::ZERO.micros()) }
    }

    /// Sleeps for `timeout`, which ends by `until`, unless `second_look` finds a reason not to.
    /// Whoever changes what that looks at must unpark afterwards.
    pub(crate) fn park(
        &self,
        until: Moment,
        timeout: Option<Duration>,
        second_look: impl FnOnce() -> bool,
    ) -> Wakeup {
        let sleep = (self.word.load(Relaxed) | STATE_MASK).wrapping_add(1);
        self.until.store(until.micros(), Relaxed);
        self.word.swap(sleep | PARKED, Relaxed);
        fence(SeqCst);
        let stays_awake = second_look();
        if !stays_awake {
            self.word.wait(sleep | PARKED, timeout);
        }
        let was_unparked = self.word.swap(sleep | AWAKE, Relaxed) != sleep | PARKED;
        if stays_awake || was_unparked { Wakeup::Early } else { Wakeup::Timeout }
    }

    /// Wakes the sleeper if it would not be awake by `time`.
    pub(crate) fn unpark_by(&self, time: Moment) {
        fence(SeqCst);
        self.unpark_before(time);
    }

    pub(crate) fn unpark(&self) {
        self.unpark_by(Moment::ZERO);
    }

    /// For a caller that has just passed the fence.
    #[inline]
    fn unpark_before(&self, time: Moment) {
        let word = self.word.load(Relaxed);
        if word & STATE_MASK != AWAKE && time.micros() < self.until.load(Relaxed) {
            self.wake(word & !STATE_MASK);
        }
    }

    #[cold]
    fn wake(&self, sleep: u32) {
        let mark = self.word.compare_exchange(sleep | PARKED, sleep | UNPARKING, Relaxed, Relaxed);
        if mark.is_ok() || mark == Err(sleep | UNPARKING) {
            self.word.wake();
            let _ = self.word.compare_exchange(sleep | UNPARKING, sleep | AWAKE, Relaxed, Relaxed);
        }
    }
}
