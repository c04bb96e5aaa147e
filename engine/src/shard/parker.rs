//! Where a thread or an event loop sleeps, and how no wake-up is lost.
//!
//! A sleeper announces until when it will sleep, passes a fence, looks for work once more, and sleeps. A
//! producer makes its change, passes a fence, and reads the announcement. One of the fences comes
//! first. So either the second look sees the change, or the producer sees the sleeper and unparks it.
//!
//! # A producer that stops halfway
//!
//! No producer takes another's word for it that the sleeper is being woken. Each makes the system call
//! even if another is about to, and only a call that has returned spares the others theirs. With std's
//! `unpark`, one preempted producer would delay the timers of all.

use crate::clock::Moment;
use crate::sync::{AtomicU64, Futex, fence};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

/// The low bits of a parker's word. The other bits count the sleeps, so that a slow producer cannot take
/// one sleep for another.
const STATE_MASK: u32 = 0b11;
const AWAKE: u32 = 0;
const PARKED: u32 = 1;
/// The sleeper can no longer fall asleep, but may be asleep already.
const UNPARKING: u32 = 2;

/// Where one sleeper waits. All accesses are relaxed, because the two fences do the ordering.
pub(crate) struct Parker {
    word: Futex,
    /// The sleeper is awake by then, without being unparked.
    until: AtomicU64,
    /// Wakes a sleeper that waits elsewhere than on `word`.
    notifier: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

/// Why [`Parker::park`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wakeup {
    /// The timeout has passed, or the system has woken the thread for no reason.
    Timeout,
    /// The thread was unparked, or its second look found a reason to stay awake.
    Early,
}

impl Parker {
    pub(crate) fn new() -> Self {
        let until = AtomicU64::new(Moment::ZERO.micros());
        Self { word: Futex::new(AWAKE), until, notifier: OnceLock::new() }
    }

    /// Has every unpark call `notifier`, which must not unwind. Once, before the first announcement.
    pub(crate) fn set_notifier(&self, notifier: impl Fn() + Send + Sync + 'static) {
        assert!(self.notifier.set(Box::new(notifier)).is_ok(), "a parker has one sleeper");
    }

    /// Sleeps for `timeout`, which ends by `until`, unless `second_look` finds a reason not to.
    /// Whoever changes what `second_look` reads must unpark afterwards.
    pub(crate) fn park(
        &self,
        until: Moment,
        timeout: Option<Duration>,
        second_look: impl FnOnce() -> bool,
    ) -> Wakeup {
        let parked = self.announce(until);
        let stays_awake = second_look();
        if !stays_awake {
            self.word.wait(parked, timeout);
        }
        let was_unparked = self.word.swap(parked & !STATE_MASK, Relaxed) != parked;
        if stays_awake || was_unparked { Wakeup::Early } else { Wakeup::Timeout }
    }

    /// Takes the announcement back, so that producers need not notify a sleeper that is at work.
    pub(crate) fn retract(&self) {
        self.word.fetch_and(!STATE_MASK, Relaxed);
    }

    /// The first half of [`park`](Self::park), which is all that a sleeper with a notifier needs. The
    /// sleeper must take its second look afterwards. Returns the word of the new sleep.
    pub(crate) fn announce(&self, until: Moment) -> u32 {
        let parked = (self.word.load(Relaxed) | STATE_MASK).wrapping_add(1) | PARKED;
        self.until.store(until.micros(), Relaxed);
        self.word.swap(parked, Relaxed);
        fence(SeqCst);
        parked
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
    pub(super) fn unpark_before(&self, time: Moment) {
        let word = self.word.load(Relaxed);
        if word & STATE_MASK != AWAKE && time.micros() < self.until.load(Relaxed) {
            self.wake(word & !STATE_MASK);
        }
    }

    #[cold]
    fn wake(&self, sleep: u32) {
        let mark = self.word.compare_exchange(sleep | PARKED, sleep | UNPARKING, Relaxed, Relaxed);
        if mark.is_ok() || mark == Err(sleep | UNPARKING) {
            match self.notifier.get() {
                Some(notify) => notify(),
                None => self.word.wake(),
            }
            let _ = self.word.compare_exchange(sleep | UNPARKING, sleep | AWAKE, Relaxed, Relaxed);
        }
    }
}
