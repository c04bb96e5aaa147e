//! Turns that a runtime's reactor takes, inside a waker that it calls after it has polled for I/O.
//!
//! That is where the runtime fires its own timers, and each of the alternatives fails under load. A
//! task that took the turns would wait behind every other task, or in the slot of a blocked worker.
//! A wake from another thread goes into a shared queue, which a busy runtime seldom serves. And
//! neither could tell whether a socket that is ready has been noticed.
//!
//! The clock does not decide what fires, because the reactor's thread may have stalled since its
//! poll. A turn fires what is known to lie before that poll. If more is due, the reactor is made to
//! poll again.
//!
//! | Module | What the reactor waits for |
//! |---|---|
//! | [`on_descriptor`] | a timerfd of ours |
//! | [`on_timer`] | one of the runtime's own timers |
//!
//! Nothing here names tokio, so that the models can play the runtime.

#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux has a timerfd"))]
pub(crate) mod on_descriptor;
pub(crate) mod on_timer;

use super::alarms::{AlarmDriver, Horizon};
use crate::clock::Moment;
use crate::panics::PanicHandler;
use crate::shard::Shards;
use crate::state::Precision;
use crate::sync::{Arc, AtomicU64, Mutex, lock};
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

/// How many turns one call of the reactor may take. That is some 16,000 futures, which is more than
/// a worker polls before its next call, and a millisecond of sorting.
const TURNS_PER_CALL: usize = 64;

/// What the futures of one runtime see of it.
pub(crate) struct RuntimeShards {
    pub(crate) shards: Arc<Shards>,
    /// For each [`Precision`], the latest horizon of a turn.
    horizons: [AtomicU64; Precision::ALL.len()],
}

impl RuntimeShards {
    /// The latest deadline that an alarm would have fired for. A future that is first polled with
    /// such a deadline needs none.
    #[inline]
    pub(crate) fn horizon(&self, precision: Precision) -> Moment {
        // Acquire: the readiness that the reactor has stored for its sockets.
        Moment::from_micros(self.horizons[precision as usize].load(Acquire))
    }
}

/// A driver that publishes its horizons.
struct Turns {
    driver: AlarmDriver,
    shared: Arc<RuntimeShards>,
}

/// Whether the turns of one call have done all that was due.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Done,
    Behind,
}

impl Turns {
    fn new(shards: Arc<Shards>, panics: std::sync::Arc<PanicHandler>, grace: Duration) -> Self {
        let driver = AlarmDriver::new(Arc::clone(&shards), panics, grace);
        let horizons = Precision::ALL.map(|_| AtomicU64::new(Moment::ZERO.micros()));
        Self { driver, shared: Arc::new(RuntimeShards { shards, horizons }) }
    }

    fn fire(&mut self, horizon: Horizon) -> Progress {
        for (published, horizon) in self.shared.horizons.iter().zip(horizon.0) {
            // Release: pairs with `horizon`.
            published.fetch_max(horizon.micros(), Release);
        }
        let is_done = (0..TURNS_PER_CALL).any(|_| !self.driver.turn(horizon));
        if is_done { Progress::Done } else { Progress::Behind }
    }
}

/// The state of either protocol, until its runtime ends. No caller of ours takes this lock.
pub(crate) struct Reactor<P>(Mutex<Option<P>>);

impl<P> Reactor<P> {
    pub(crate) fn new(protocol: P) -> Self {
        Self(Mutex::new(Some(protocol)))
    }

    /// Takes one step, unless the protocol has ended. If the step breaks, the protocol ends, which
    /// wakes its futures so that they look for another driver.
    pub(crate) fn step(&self, step: impl FnOnce(&mut P) -> ControlFlow<()>) {
        let _dropped_after_the_unlock = lock(&self.0).take_if(|protocol| step(protocol).is_break());
    }

    /// Once this has returned, no step touches the runtime again.
    pub(crate) fn end(&self) {
        self.step(|_| ControlFlow::Break(()));
    }
}
