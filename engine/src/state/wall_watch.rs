//! Timers that follow the wall clock, on top of shards that know only monotonic time.
//!
//! Such a timer waits for an estimate, which a step of the wall clock makes wrong. A step back is
//! harmless at first, because the timer asks the wall clock when its estimate comes up. For a step
//! forward, one alarm checks the skew between the two clocks now and then. If the skew has left the range
//! that the estimates were made under, the check revises them all.

use crate::clock::{Clock, Moment, Resolution, Skew, WallTime};
use crate::entry::{Basis, Deadline, Entry};
use crate::shard::Shards;
use crate::sync::{self, AtomicBool, AtomicI64, Mutex, lock};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::{Arc, Weak};
use std::task::Wake;
use std::time::{Duration, SystemTime};

/// A smaller step forward goes unnoticed. With less, a thread that is held up between its readings of
/// the two clocks would cause a revision.
const LEAST_STEP: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WallStep {
    /// Timers wait for the wall-clock times that they were set to.
    Ordinary,
    /// The clock has been put back, so the times that triggers have chosen by it may be wrong. Each
    /// timer comes up at once, so that its trigger can choose again.
    Correction,
}

/// A future that waits for an estimate. Its alarm may be in a runtime's shards, so it is listed here.
pub(crate) trait Estimated: Send + Sync {
    /// Estimates anew, and then [records](WallWatch::record) the skew.
    fn revise(&self, watch: &Arc<WallWatch>, step: WallStep);
}

pub(crate) struct WallWatch {
    shards: sync::Arc<Shards>,
    /// The time between two checks. `None` if there are none.
    period: Option<Duration>,
    /// The range of skews that the estimates were made under. It is empty if there is no estimate.
    lowest: AtomicI64,
    highest: AtomicI64,
    has_alarm: AtomicBool,
    /// Relaxed: only the thread that has taken a turn reads it.
    checks: AtomicUsize,
    futures: Mutex<Vec<Weak<dyn Estimated>>>,
}

/// The deadline of a task for `time`. The task must then be [followed](WallWatch::follow).
pub(crate) fn wall_deadline(time: SystemTime, resolution: Resolution, clock: &Clock) -> Deadline {
    let target = resolution.round_wall(time.into(), clock);
    Deadline { at: clock.at_wall(target), basis: Some(Basis(target.0)) }
}

impl WallWatch {
    /// Checking more often would notice a step sooner, and wake an idle process more.
    pub(crate) const PERIOD: Duration = Duration::from_secs(5);

    pub(crate) fn new(shards: &sync::Arc<Shards>, period: Option<Duration>) -> Arc<Self> {
        Arc::new(Self {
            shards: sync::Arc::clone(shards),
            period,
            lowest: AtomicI64::new(i64::MAX),
            highest: AtomicI64::new(i64::MIN),
            has_alarm: AtomicBool::new(false),
            checks: AtomicUsize::new(0),
            futures: Mutex::new(Vec::new()),
        })
    }

    /// Watches for a task that its shard can already find. The estimate is made once more, because a
    /// check may have come and gone while the task was on its way.
    pub(crate) fn follow(self: &Arc<Self>, task: &Entry) {
        self.revise(task, WallStep::Ordinary);
    }

    /// Lists a future, before it makes its first estimate.
    pub(crate) fn add(&self, future: Weak<dyn Estimated>) {
        let mut futures = lock(&self.futures);
        if futures.len() == futures.capacity() {
            sweep(&mut futures);
        }
        futures.push(future);
    }

    /// Notes the skew behind the estimate of a timer that a check can already find.
    pub(crate) fn record(self: &Arc<Self>, skew: Skew) {
        // Release: a check that forgets this skew then finds the timer.
        self.highest.fetch_max(skew.0, Release);
        self.lowest.fetch_min(skew.0, Release);
        self.set_alarm();
    }

    /// Has every timer estimated anew, by the clocks as they are now.
    pub(crate) fn revise_all(self: &Arc<Self>) {
        // Acquire: pairs with `record`.
        self.lowest.swap(i64::MAX, Acquire);
        let highest = Skew(self.highest.swap(i64::MIN, Acquire));
        let is_correction = self.skew().put_back_since(highest) >= Skew::LEAST_CORRECTION;
        let step = if is_correction { WallStep::Correction } else { WallStep::Ordinary };
        let tasks = self.shards.iter().flat_map(|shard| shard.estimates());
        tasks.for_each(|task| self.revise(&task, step));
        let futures: Vec<_> = lock(&self.futures).iter().filter_map(Weak::upgrade).collect();
        futures.iter().for_each(|future| future.revise(self, step));
    }

    pub(crate) fn clock(&self) -> &Clock {
        &self.shards.common().clock
    }

    pub(crate) fn skew(&self) -> Skew {
        self.clock().read().skew()
    }

    pub(crate) fn has_alarm(&self) -> bool {
        self.has_alarm.load(Relaxed)
    }

    /// How often the alarm has fired.
    pub(crate) fn checks(&self) -> usize {
        self.checks.load(Relaxed)
    }

    fn revise(self: &Arc<Self>, task: &Entry, step: WallStep) {
        let reading = self.clock().read();
        let now = Moment::floor(reading.now);
        let estimate = |Basis(target), old: Moment| match WallTime(target) {
            _ if step == WallStep::Correction => old.min(now),
            // The task keeps its turn among the due ones.
            target if old <= now && reading.has_reached(target) => old,
            target => reading.estimate(target, Moment::ceil),
        };
        if self.shards.revise(task, estimate) {
            self.record(reading.skew());
        }
    }

    fn set_alarm(self: &Arc<Self>) {
        // Both swaps acquire and release. So either a check sees the skew that was just recorded, or the
        // recorder sees that the alarm is gone.
        if let Some(period) = self.period.filter(|_| !self.has_alarm.swap(true, AcqRel)) {
            let deadline = self.clock().after(period);
            // The alarm stays set without its handle.
            let is_set = self.shards.arm(0, deadline, Arc::clone(self).into()).is_some();
            self.has_alarm.fetch_and(is_set, Relaxed);
        }
    }
}

/// The check.
impl Wake for WallWatch {
    fn wake(self: Arc<Self>) {
        self.checks.fetch_add(1, Relaxed);
        self.has_alarm.swap(false, AcqRel);
        let [lowest, highest] = [&self.lowest, &self.highest].map(|skew| Skew(skew.load(Relaxed)));
        let skew = self.skew();
        let has_stepped = lowest.put_back_since(skew) > LEAST_STEP
            || skew.put_back_since(highest) >= Skew::LEAST_CORRECTION;
        let (totals, mut futures) = (self.shards.common().totals(), lock(&self.futures));
        if futures.len() as u64 > 2 * totals.pending_alarms {
            sweep(&mut futures);
        }
        let is_idle = totals.pending == 0 && futures.is_empty();
        drop(futures);
        // A revision records the skew again for each timer that it finds, and so sets the alarm.
        if has_stepped || is_idle { self.revise_all() } else { self.set_alarm() }
    }
}

/// Forgets the futures that are gone. It leaves room for as many as remain, so sweeps stay rare.
fn sweep(futures: &mut Vec<Weak<dyn Estimated>>) {
    futures.retain(|future| future.strong_count() > 0);
    futures.shrink_to(2 * futures.len());
    futures.reserve(futures.len());
}
