//! Finding out when a tokio runtime has polled its sockets.
//!
//! tokio polls for I/O just before it fires its timers, so a reply that came in time always beats its
//! timeout. We can have the same order in two ways. A waker that waits for a descriptor is called by
//! that very poll. And `yield_now` has its waker called only after the thread's next one.

use crate::clock::Moment;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::task::{Context, Wake, Waker};
use std::time::Instant;

/// A waker that notes when the reactor called it, and then wakes a task. The task can then tell that
/// from its other wake-ups.
pub(crate) struct IoPoll {
    at: AtomicU64,
    task: Waker,
}

impl IoPoll {
    pub(crate) fn new(task: Waker) -> Arc<Self> {
        Arc::new(Self { at: AtomicU64::new(Moment::ZERO.micros()), task })
    }

    /// When this was last called, which was just after a poll for I/O. [`Moment::ZERO`] if never.
    pub(crate) fn latest(&self) -> Moment {
        // Acquire: the readiness that the reactor has stored for the sockets.
        Moment::from_micros(self.at.load(Acquire))
    }

    /// Has this called after the calling thread's next poll for I/O. On a thread that is not one of
    /// the runtime's own, it is called at once.
    pub(crate) fn defer(self: &Arc<Self>) {
        let waker = Waker::from(Arc::clone(self));
        let _pending = pin!(tokio::task::yield_now()).poll(&mut Context::from_waker(&waker));
    }
}

impl Wake for IoPoll {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        // Release: pairs with `latest`.
        self.at.fetch_max(Moment::floor(Instant::now()).micros(), Release);
        self.task.wake_by_ref();
    }
}
