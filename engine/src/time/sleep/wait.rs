//! How a sleep waits: where it sets its alarm, and when that wait is over.

use super::target::{Purpose, Setting, Target};
use crate::api::{self, Scheduler};
use crate::clock::{Clock, Moment, saturating_add};
use crate::entry::{Alarm, AlarmStatus};
use crate::shard::ShardsHandle;
use crate::state::{Mode, Precision};
use crate::time::budget;
use crate::time::task_budget::TaskBudget;
use std::task::{Context, Poll, Waker, ready};
use std::time::{Duration, Instant};

/// How long an unknown executor gets to poll for I/O after a stall, before a sleep ends. A sleep counts as
/// stalled if it is this much later than its window allows. More would save more replies, and make such sleeps later.
const CATCH_UP: Duration = Duration::from_millis(1);

pub(super) struct Wait {
    target: Target,
    /// Where the alarm is, or was last. `None` until a sleep of the global engine has chosen.
    shards: Option<ShardsHandle>,
    host: WaitsOn,
    alarm: Option<Alarm>,
    stage: WaitStage,
    budget: TaskBudget,
}

/// What a sleep is polled as.
#[derive(Clone, Copy)]
pub(in crate::time) enum PolledAs {
    Sleep,
    /// The deadline of a future that has just been pending. `had_budget` is about the time before that
    /// future's poll, so one that spends the budget each time cannot hide the deadline.
    Limit {
        had_budget: bool,
    },
}

/// Whose shards a sleep waits in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum WaitsOn {
    /// The shards of its scheduler, wherever the sleep is polled.
    Engine,
    /// The shards of the global engine's thread. The sleep chooses anew for each alarm.
    GlobalThread,
    /// The shards of the runtime that has polled the sleep, which chooses anew for each alarm.
    Runtime,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum WaitStage {
    Waiting,
    /// The sleep is due, and waits for its executor to poll for I/O.
    CatchingUp,
    Ready,
}

impl WaitStage {
    #[inline]
    fn after(setting: Setting) -> Self {
        if matches!(setting, Setting::Now(_)) { Self::Ready } else { Self::Waiting }
    }
}

/// How a sleep came to be ready.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Readiness {
    /// Its task has been away, waiting for it.
    Waited,
    AlreadyDue,
}

impl Wait {
    #[inline(always)]
    pub(super) fn new(scheduler: &Scheduler, setting: Setting, purpose: Purpose) -> Self {
        let (target, stage) = (Target::new(scheduler, setting, purpose), WaitStage::after(setting));
        let (shards, host) = match scheduler.shared.mode {
            Mode::Global => (None, WaitsOn::GlobalThread),
            Mode::Threads | Mode::Turns => {
                (Some(scheduler.shared.alarms.handle()), WaitsOn::Engine)
            }
        };
        Self { target, shards, host, alarm: None, stage, budget: TaskBudget::new() }
    }

    /// Has it wait on its scheduler's own driver, and never for a runtime. Before the first poll.
    #[cfg(feature = "jobs")]
    pub(super) fn stay_with(&mut self, scheduler: &Scheduler) {
        (self.shards, self.host) = (Some(scheduler.alarm_shards()), WaitsOn::Engine);
    }

    #[inline]
    pub(super) fn clock(&self) -> &Clock {
        clock_of(&self.shards)
    }

    #[inline]
    pub(super) fn now(&self) -> Instant {
        self.clock().now()
    }

    #[inline]
    pub(super) fn deadline(&self) -> Instant {
        self.target.instant(self.clock())
    }

    #[inline]
    pub(super) fn is_elapsed(&self) -> bool {
        self.stage == WaitStage::Ready || self.target.has_passed(self.clock())
    }

    /// Changes the target. A task that is waiting stays so.
    #[inline(always)]
    pub(super) fn set(&mut self, setting: Setting) {
        let before = self.target.precision();
        self.target.set(setting, clock_of(&self.shards));
        self.stage = WaitStage::after(setting);
        let Some((alarm, shards)) = self.alarm.as_ref().zip(self.shards.as_ref()) else { return };
        if before.index_in(shards) != self.target.precision().index_in(shards) {
            self.change_shard();
        } else if !shards.reset_alarm(alarm, self.target.moment()) {
            // An alarm that refuses has woken its task, whose next poll sets a new one.
            self.disarm();
        }
    }

    #[cold]
    fn change_shard(&mut self) {
        let Some(waker) = self.disarm() else { return };
        if !self.arm(self.target.moment(), &waker) {
            waker.wake();
        }
    }

    /// Returns the alarm's waker, unless that has been called.
    #[inline]
    fn disarm(&mut self) -> Option<Waker> {
        self.shards.as_ref()?.disarm(self.alarm.take()?)
    }

    #[inline(always)]
    pub(super) fn poll(&mut self, role: PolledAs, context: &Context<'_>) -> Poll<()> {
        let ending = ready!(self.poll_alarm(context.waker()));
        self.poll_budgets(ending, role, context)
    }

    /// Ready once the sleep, whose wait is over, need not yield to other tasks first.
    fn poll_budgets(
        &mut self,
        ending: Readiness,
        role: PolledAs,
        context: &Context<'_>,
    ) -> Poll<()> {
        if let PolledAs::Limit { had_budget } = role {
            ready!(self.budget.poll_for_a_timeout(
                ending == Readiness::Waited,
                had_budget,
                context
            ));
        } else {
            ready!(self.budget.poll_for_a_sleep(context));
            match ending {
                Readiness::Waited => budget::refill(),
                Readiness::AlreadyDue => ready!(budget::spend(context)),
            }
        }
        #[cfg(feature = "tokio")]
        if self.host == WaitsOn::Runtime {
            crate::time::task_budget::charge();
        }
        Poll::Ready(())
    }

    #[inline(always)]
    fn poll_alarm(&mut self, waker: &Waker) -> Poll<Readiness> {
        if self.stage == WaitStage::Ready {
            self.disarm();
            return Poll::Ready(Readiness::AlreadyDue);
        }
        let Some(alarm) = &self.alarm else {
            if self.stage == WaitStage::CatchingUp {
                return Poll::Ready(self.finish());
            }
            ready!(self.poll_without_alarm(true, waker));
            self.stage = WaitStage::Ready;
            return Poll::Ready(Readiness::AlreadyDue);
        };
        match alarm.status(waker) {
            AlarmStatus::Waiting if self.relies_on(alarm) => Poll::Pending,
            status => self.end_the_wait(status, waker),
        }
    }

    /// A reactor's order of I/O and timers is worth waiting for. Any other driver may be unable to
    /// run, so there the clock ends the wait too. In a child of `fork` there is no driver at all.
    #[inline]
    fn relies_on(&self, alarm: &Alarm) -> bool {
        let is_inherited =
            self.shards.as_ref().is_some_and(|shards| shards.common().is_inherited());
        !is_inherited
            && (self.host == WaitsOn::Runtime || !self.clock().has_passed(alarm.deadline_hint()))
    }

    /// Sets an alarm, unless the deadline has passed for the driver that would fire it.
    #[inline(always)]
    fn poll_without_alarm(&mut self, is_first: bool, waker: &Waker) -> Poll<()> {
        loop {
            let is_due = match self.choose_shards() {
                Some(horizon) => self.target.moment() <= horizon,
                None if is_first && self.target.is_probably_ahead(self.clock()) => false,
                None => self.target.has_passed(self.clock()),
            };
            if is_due {
                return Poll::Ready(());
            }
            if self.arm(self.target.moment(), waker) {
                return Poll::Pending;
            }
            self.move_to_global();
        }
    }

    /// Returns the horizon of the caller's runtime, if the alarm is to go there.
    #[inline(always)]
    fn choose_shards(&mut self) -> Option<Moment> {
        if self.host == WaitsOn::Engine {
            return None;
        }
        self.shards.take().into_iter().for_each(ShardsHandle::recycle);
        #[cfg(feature = "tokio")]
        if let Some((shards, horizon)) = api::runtime_shards(self.target.precision()) {
            (self.shards, self.host) = (Some(shards), WaitsOn::Runtime);
            return Some(horizon);
        }
        self.host = WaitsOn::GlobalThread;
        None
    }

    /// False if the driver has stopped.
    #[inline(always)]
    fn arm(&mut self, deadline: Moment, waker: &Waker) -> bool {
        let shards = self.shards.get_or_insert_with(|| api::global().alarm_shards());
        self.alarm = shards.arm(self.target.precision().index_in(shards), deadline, waker.clone());
        self.alarm.is_some()
    }

    #[inline(never)]
    fn end_the_wait(&mut self, status: AlarmStatus, waker: &Waker) -> Poll<Readiness> {
        self.disarm();
        if status != AlarmStatus::Fired {
            ready!(self.poll_without_alarm(false, waker));
        }
        if self.stage == WaitStage::Waiting && self.catch_up(waker) {
            self.stage = WaitStage::CatchingUp;
            return Poll::Pending;
        }
        Poll::Ready(self.finish())
    }

    /// Has the task woken once its executor has had a chance to notice a reply that came in time.
    /// False if there is no need.
    fn catch_up(&mut self, waker: &Waker) -> bool {
        if self.host == WaitsOn::Runtime || self.clock().is_simulated() {
            return false;
        }
        // In a child of `fork`, async-io's reactor may be the parent's, and would never call back.
        #[cfg(feature = "async-io")]
        if self.host == WaitsOn::GlobalThread && crate::os::forks() == 0 {
            super::on_async_io::wake_after_a_poll(waker);
            return true;
        }
        let now = self.clock().moment();
        now.since(self.target.moment()) > Precision::SHORT + CATCH_UP
            && self.arm(now.after(CATCH_UP), waker)
    }

    #[inline(never)]
    fn finish(&mut self) -> Readiness {
        let lateness = self.clock().moment().since(self.target.moment());
        self.shards
            .as_deref()
            .unwrap_or_else(|| &api::global().shared.alarms)
            .count_ready(lateness);
        self.stage = WaitStage::Ready;
        Readiness::Waited
    }

    #[cold]
    fn move_to_global(&mut self) {
        // Virtual time means nothing there, so carry over what is left of it.
        let clock = self.clock();
        let left = clock
            .is_simulated()
            .then(|| self.target.instant(clock).saturating_duration_since(clock.now()));
        // A future of an engine of one's own still must not wait for a runtime.
        self.shards = (self.host == WaitsOn::Engine).then(|| api::global().alarm_shards());
        if let Some(left) = left {
            let deadline = saturating_add(Instant::now(), left);
            self.target.set(Setting::At(deadline), clock_of(&self.shards));
        }
    }
}

#[inline]
fn clock_of(shards: &Option<ShardsHandle>) -> &Clock {
    shards.as_ref().map_or_else(|| api::global().shared.clock(), |shards| &shards.common().clock)
}

impl Drop for Wait {
    #[inline]
    fn drop(&mut self) {
        if let Some(shards) = self.shards.take() {
            self.alarm.take().and_then(|alarm| shards.disarm(alarm));
            shards.recycle();
        }
    }
}
