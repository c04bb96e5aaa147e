//! A sleep until a time on the wall clock: an ordinary sleep until an estimate of that time. The engine's
//! [`WallWatch`] moves the estimate when the clock is stepped.

use super::Sleep;
use super::target::Setting;
use super::wait::PolledAs;
use crate::api::Scheduler;
use crate::clock::{Clock, Resolution, WallTime};
use crate::state::{Estimated, WallStep, WallWatch};
use crate::sync::lock;
use crate::trigger::later;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::{Duration, Instant, SystemTime};

pub(super) struct OnWallClock {
    scheduler: Scheduler,
    /// Only a revision after a step ever contends for the lock.
    estimate: Arc<Mutex<Estimate>>,
}

struct Estimate {
    /// `None` once a reset has made it an ordinary sleep.
    target: Option<WallTime>,
    sleep: Sleep,
}

impl Estimated for Mutex<Estimate> {
    fn revise(&self, watch: &Arc<WallWatch>, step: WallStep) {
        let Estimate { target: Some(target), sleep } = &mut *lock(self) else { return };
        let (clock, skew) = (watch.clock(), watch.skew());
        sleep.reset_at(match step {
            WallStep::Ordinary => clock.instant(clock.at_wall(*target)),
            WallStep::Correction => clock.now(),
        });
        watch.record(skew);
    }
}

impl OnWallClock {
    pub(super) fn new(scheduler: &Scheduler, time: SystemTime) -> Box<Self> {
        // The target is rounded on the wall clock, and its estimate must not be rounded again.
        let exact = Scheduler { resolution: Resolution::FINEST, ..scheduler.clone() };
        let sleep = exact.sleep(Duration::ZERO);
        let estimate = Arc::new(Mutex::new(Estimate { target: None, sleep }));
        scheduler.alarm_shards(); // The checks need the global engine's thread.
        scheduler.shared.wall_futures.add(Arc::downgrade(&estimate) as _);
        let this = Box::new(Self { scheduler: scheduler.clone(), estimate });
        this.set_wall(time);
        this
    }

    /// Unlike a new sleep, this takes no lock that others share.
    pub(super) fn set_wall(&self, time: SystemTime) {
        let target = self.scheduler.resolution.round_wall(time.into(), self.clock());
        lock(&self.estimate).target = Some(target);
        self.revise();
    }

    pub(super) fn clock(&self) -> &Clock {
        self.scheduler.shared.wall_futures.clock()
    }

    pub(super) fn now(&self) -> Instant {
        lock(&self.estimate).sleep.now()
    }

    pub(super) fn deadline(&self) -> Instant {
        let (Estimate { target, sleep }, clock) = (&*lock(&self.estimate), self.clock());
        target.map_or_else(|| sleep.0.deadline(), |time| clock.instant(clock.at_wall(time)))
    }

    pub(super) fn is_elapsed(&self) -> bool {
        let Estimate { target, sleep } = &*lock(&self.estimate);
        target.map_or_else(|| sleep.is_elapsed(), |time| self.clock().read().has_reached(time))
    }

    #[cold]
    pub(super) fn set(&mut self, setting: Setting) {
        let Estimate { target, sleep } = &mut *lock(&self.estimate);
        let (deadline, _) = setting.counted_from(|| sleep.now());
        *target = None;
        sleep.reset_at(self.scheduler.resolution.round_instant(deadline, self.clock()));
    }

    #[inline(never)]
    pub(super) fn poll(&mut self, role: PolledAs, context: &mut Context<'_>) -> Poll<()> {
        loop {
            let mut estimate = lock(&self.estimate);
            let poll = estimate.sleep.poll_as(role, context);
            let Some(target) = estimate.target else { return poll };
            let heir = estimate.sleep.heir_of(&self.scheduler);
            drop(estimate);
            let left = || self.clock().read().until(target);
            match heir {
                // A virtual wall clock means nothing to the heir, so carry over the time that is left.
                Some(heir) => {
                    let left = left();
                    *self = *Self::new(&heir, later(heir.wall_now(), left));
                }
                None if poll.is_ready() && !left().is_zero() => self.revise(),
                None => return poll,
            }
        }
    }

    fn revise(&self) {
        self.estimate.revise(&self.scheduler.shared.wall_futures, WallStep::Ordinary);
    }
}
