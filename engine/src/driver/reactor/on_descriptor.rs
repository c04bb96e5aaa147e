//! The reactor waits for a timerfd of ours, beside its sockets.
//!
//! The system reports descriptors in the order in which they became ready. So when the reactor
//! calls, it has dealt with every socket that was ready before the descriptor was, and that time is
//! the horizon. It is the time that the descriptor was set for, unless a caller has *rung*: set it
//! for the present, because of an earlier timer. [`announcement`](crate::driver::announcement) says why no ring is lost.
//!
//! For an exact deadline the descriptor is set early, by the system's usual delay in waking a thread.
//! The reactor spins for the rest, and then polls once more.

use super::{RuntimeShards, Turns};
use crate::clock::Moment;
use crate::driver::alarms::NextTurn;
use crate::driver::pacer::Pacer;
use crate::panics::PanicHandler;
use crate::shard::Shards;
use crate::state::Precision;
use crate::sync::{Arc, AtomicU64};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// How early the reactor is woken at most. More would be punctual on a slower machine too, but the
/// runtime's sockets wait while it spins.
const LONGEST_LEAD: Duration = Duration::from_micros(50);

/// A timer that the reactor waits for as it does for a socket.
pub(crate) trait Descriptor: Send + Sync + 'static {
    /// Makes it readable at `at` and not before, even if it is readable now.
    fn set(&self, at: Moment);
}

/// What the reactor shares with the callers that ring.
struct Bell<D> {
    descriptor: D,
    /// When the first caller rang since the reactor's last call. Relaxed: the descriptor orders it.
    rung_at: AtomicU64,
}

pub(crate) struct OnDescriptor<D> {
    turns: Turns,
    bell: Arc<Bell<D>>,
    pacer: Pacer,
    set_for: Moment,
    /// The exact deadline, if the descriptor was set for a little before it.
    early_for: Option<Moment>,
}

impl<D: Descriptor> OnDescriptor<D> {
    pub(crate) fn new(
        shards: Arc<Shards>,
        panics: std::sync::Arc<PanicHandler>,
        descriptor: D,
    ) -> Self {
        let bell = Arc::new(Bell { descriptor, rung_at: AtomicU64::new(Moment::NEVER.micros()) });
        // Weak, because threads that have set timers keep the shards for a while after the end.
        let (weak_bell, weak_shards) = (Arc::downgrade(&bell), Arc::downgrade(&shards));
        let turns = Turns::new(shards, panics, Precision::SHORT);
        turns.driver.parker().set_notifier(move || {
            let Some((bell, shards)) = weak_bell.upgrade().zip(weak_shards.upgrade()) else {
                return;
            };
            bell.rung_at.fetch_min(shards.common().clock.moment().micros(), Relaxed);
            bell.descriptor.set(Moment::ZERO);
        });
        turns.driver.parker().announce(Moment::NEVER);
        Self {
            turns,
            bell,
            pacer: Pacer::new(Duration::ZERO),
            set_for: Moment::NEVER,
            early_for: None,
        }
    }

    pub(crate) fn shards(&self) -> &Arc<RuntimeShards> {
        &self.turns.shared
    }

    /// The reactor has found the descriptor readable.
    pub(crate) fn on_readable(&mut self, has_idle_worker: impl FnOnce() -> bool) {
        self.turns.driver.parker().retract();
        let rung_at = Moment::from_micros(self.bell.rung_at.swap(Moment::NEVER.micros(), Relaxed));
        let now = self.turns.driver.now();
        let early_for = self.early_for.take().filter(|_| self.set_for <= now);
        match early_for {
            Some(_) if has_idle_worker() => self.pacer.observe(now.since(self.set_for)),
            // A busy reactor polls when it has time, and its next poll may be far off.
            Some(due) if due.after(LONGEST_LEAD) < now => self.set_for = due,
            _ => {}
        }
        let ready_at = self.set_for.min(rung_at);
        // If not, a caller was held up between noting its time and ringing, and nothing is known.
        if ready_at <= now {
            self.turns.fire(ready_at.into());
        }
        self.set_again(early_for);
    }

    fn set_again(&mut self, early_for: Option<Moment>) {
        let driver = &self.turns.driver;
        let mut now = driver.now();
        let NextTurn { due, is_exact } = driver.plan(now);
        let mut wake = due;
        if is_exact && early_for == Some(due) {
            while now < due {
                now = driver.now();
            }
        } else if is_exact && due < Moment::LAST {
            wake = due.before(self.pacer.lead(due.since(now)).min(LONGEST_LEAD));
            self.early_for = Some(due).filter(|_| now < wake);
        }
        self.set_for = wake.max(now);
        self.bell.descriptor.set(self.set_for);
        driver.parker().announce(due);
        if driver.has_news_before(due) {
            (self.set_for, self.early_for) = (now, None);
            self.bell.descriptor.set(Moment::ZERO);
        }
    }
}
