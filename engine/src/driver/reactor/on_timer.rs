//! The reactor waits for one of the runtime's own timers, which is all that any runtime is sure to have.
//!
//! That timer is always set for the first deadline, so no future is later than on a timer of its own.
//! The timer also tells how far the reactor has come: one that is set for a time which the reactor has
//! passed is ready at once.
//!
//! The runtime's timers move in ticks of a millisecond, so an exact future needs help. When its
//! deadline has come, our thread sets the timer for the tick that has begun, and the reactor calls at
//! once. If the reactor has passed that tick already, it has polled within the last millisecond, and a
//! task takes the turn. Futures of [`Precision::Polled`] fire only up to the tick in either case.
//!
//! Setting the timer takes the runtime's lock, which a caller must not do. So a caller with an earlier
//! timer *rings* for a task and for our thread, and the first of them sets it. The task alone might wait
//! behind a caller that goes on to block, and the thread alone might be kept from its core.
//! [`announcement`](crate::driver::announcement) says why no ring is lost.

use super::{Progress, RuntimeShards, Turns};
use crate::clock::Moment;
use crate::driver::alarms::{Horizon, NextTurn};
use crate::driver::reminders::Reminder;
use crate::panics::PanicHandler;
use crate::shard::Shards;
use crate::state::Precision;
use crate::sync::Arc;
use std::ops::ControlFlow::{self, Break, Continue};
use std::task::{Poll, Waker};
use std::time::Duration;

const TICK: Duration = Precision::SHORT;

/// How late an idle runtime's timer is at most: it rounds up to a tick, and so does its sleep.
const GRACE: Duration = TICK.saturating_mul(2);

/// A call that is later than this is *in doubt*. A signal ends a sleeping poll with `EINTR` and no
/// events, so after a stop of the process the reactor fires its timers before it has seen any socket.
/// A longer time would lose more replies that way, and a shorter one would delay more timers by a tick.
const ON_TIME: Duration = GRACE.saturating_add(Duration::from_micros(500));

/// How long after an exact deadline the timer is set for. Our thread, which is seldom as late as this,
/// can then set it for an earlier tick, and only that wakes the reactor.
const HEAD_START: Duration = Duration::from_micros(200);

/// What the protocol needs of the runtime.
pub(crate) trait RuntimeTimer: Send + 'static {
    /// Sets the timer, in place of the last. Ready if the reactor has passed `at`, and then it does not call.
    fn set_timer(&mut self, at: Moment) -> Poll<()>;

    /// Whether the timer has fired since it was last set.
    fn has_fired(&self) -> bool;

    /// Whether a worker has nothing to do. Such a worker sleeps in the reactor's poll, if any does.
    fn has_idle_worker(&self) -> bool;

    /// False if the runtime's clock has been paused for a test.
    fn keeps_real_time(&self) -> bool;
}

/// Who has [`OnTimer`] take a step, beside the reactor.
pub(crate) struct Helpers {
    /// Has our thread call [`on_reminder`](OnTimer::on_reminder).
    pub(crate) reminder: Arc<Reminder>,
    /// Has a task call [`on_task`](OnTimer::on_task). Callers wake it.
    pub(crate) callers_task: Waker,
    /// Another such task, for our thread to wake. The callers' one may wait on a blocked worker.
    pub(crate) threads_task: Waker,
}

pub(crate) struct OnTimer<R> {
    turns: Turns,
    runtime: R,
    helpers: Arc<Helpers>,
    set_for: Moment,
    /// When the reactor should call, if it were exact.
    expected: Moment,
    /// When the reactor last called. Its next poll begins after that.
    last_call: Moment,
    /// The last call was [in doubt](ON_TIME), so nothing fires until the next.
    is_in_doubt: bool,
    /// What our thread has found that a task may fire.
    handed_over: Option<Horizon>,
}

/// Where a step is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
enum StepThread {
    /// On one of the runtime's threads, whose own queue gets the futures that fire.
    Runtime,
    OurThread,
}

impl<R: RuntimeTimer> OnTimer<R> {
    pub(crate) fn new(
        shards: Arc<Shards>,
        panics: std::sync::Arc<PanicHandler>,
        runtime: R,
        helpers: Helpers,
    ) -> Self {
        let (turns, helpers) = (Turns::new(shards, panics, GRACE), Arc::new(helpers));
        // Weak, because a task's waker keeps its runtime's descriptors open.
        let weak = Arc::downgrade(&helpers);
        turns.driver.parker().set_notifier(move || {
            let Some(helpers) = weak.upgrade() else { return };
            helpers.reminder.set(Moment::ZERO);
            helpers.callers_task.wake_by_ref();
        });
        turns.driver.parker().announce(Moment::NEVER);
        let (set_for, expected, last_call) = (Moment::NEVER, Moment::NEVER, Moment::ZERO);
        Self {
            turns,
            runtime,
            helpers,
            set_for,
            expected,
            last_call,
            is_in_doubt: false,
            handed_over: None,
        }
    }

    pub(crate) fn shards(&self) -> &Arc<RuntimeShards> {
        &self.turns.shared
    }

    /// The reactor has fired the timer. Each step breaks if the runtime's clock is not the real one.
    pub(crate) fn on_timer(&mut self) -> ControlFlow<()> {
        if !self.runtime.has_fired() {
            return self.on_task(); // Another step has set the timer anew meanwhile.
        }
        let now = self.turns.driver.now();
        if now < self.set_for && !self.runtime.keeps_real_time() {
            return Break(());
        }
        let last_call = std::mem::replace(&mut self.last_call, now);
        self.is_in_doubt = cfg!(unix) && self.is_late(now) && self.runtime.has_idle_worker();
        if !self.is_in_doubt {
            return self.serve(now, StepThread::Runtime);
        }
        if !self.runtime.keeps_real_time() {
            return Break(());
        }
        self.turns.fire(last_call.into());
        self.helpers.reminder.set(Moment::ZERO);
        self.set_for_the_next_tick()
    }

    pub(crate) fn on_task(&mut self) -> ControlFlow<()> {
        self.handed_over.take().map(|horizon| self.turns.fire(horizon));
        let now = self.turns.driver.now();
        if self.awaits_the_reactor(now) {
            Continue(())
        } else {
            self.serve(now, StepThread::Runtime)
        }
    }

    pub(crate) fn on_reminder(&mut self) -> ControlFlow<()> {
        let now = self.turns.driver.now();
        // Setting a timer anew that is due would make it miss a poll that is in progress.
        if !self.awaits_the_reactor(now) && self.set_for > now.before(TICK) {
            return self.serve(now, StepThread::OurThread);
        }
        // An idle worker may be asleep elsewhere than in the reactor. After this task it goes there.
        self.helpers.threads_task.wake_by_ref();
        Continue(())
    }

    /// Whether only the reactor's next call can tell what may fire. The timer is then due.
    fn awaits_the_reactor(&self, now: Moment) -> bool {
        self.is_in_doubt || self.is_late(now)
    }

    fn is_late(&self, now: Moment) -> bool {
        now.since(self.expected) > ON_TIME
    }

    /// Fires what the reactor has passed, and sets the timer and the reminder for what comes next.
    fn serve(&mut self, now: Moment, place: StepThread) -> ControlFlow<()> {
        loop {
            self.turns.driver.parker().retract();
            let (plan, first_work) = (self.turns.driver.plan(now), self.turns.driver.first_work());
            let (at, horizon) = self.next_setting(plan, first_work, now);
            if self.set_timer(at, now).is_pending() {
                self.set_reminder(plan, now, place);
                // So that a timeout rings exactly if it comes before the work that the timer is set for.
                self.turns.driver.shard(Precision::Polled).set_grace(plan.due.since(first_work));
                self.turns.driver.parker().announce(plan.due);
                if !self.turns.driver.has_news_before(plan.due) {
                    return Continue(());
                }
            } else if at > now {
                // This thread has been held up since it read the clock, or the clock is not real.
                return self.hand_over(None);
            } else if place == StepThread::OurThread {
                self.set_reminder(plan, now, place);
                return self.hand_over(Some(horizon));
            } else if self.turns.fire(horizon) == Progress::Behind {
                return self.hand_over(None);
            }
        }
    }

    /// What to set the timer for, and what may fire if the reactor has passed that already.
    fn next_setting(
        &self,
        NextTurn { due, is_exact }: NextTurn,
        first_work: Moment,
        now: Moment,
    ) -> (Moment, Horizon) {
        let driver = &self.turns.driver;
        // The runtime rounds this up to the tick that has begun.
        let this_tick = now.before(TICK);
        let is_short_due = driver.shard(Precision::Exact).wake_time() <= now;
        let at = if is_short_due && self.runtime.has_idle_worker() {
            // A reactor that means to wake in this tick sleeps on, whatever timer is set for it.
            this_tick.before(TICK)
        } else if is_exact && due <= now {
            this_tick
        } else if is_exact && due == first_work {
            due.after(HEAD_START)
        } else {
            first_work.max(this_tick)
        };
        let [exact, adaptive, polled] = [now, now.min(at.after(TICK)), at];
        (at, Horizon([exact, adaptive, polled]))
    }

    fn set_timer(&mut self, at: Moment, now: Moment) -> Poll<()> {
        (self.set_for, self.expected) = (at, at.max(now));
        self.runtime.set_timer(at)
    }

    fn set_reminder(&self, NextTurn { due, is_exact }: NextTurn, now: Moment, place: StepThread) {
        let driver = &self.turns.driver;
        let at = if due > now {
            // On Windows the runtime's sleep may end 15 ms late.
            (is_exact || cfg!(windows)).then_some(due)
        } else if place == StepThread::OurThread {
            // Look past the turn that is about to be taken. Otherwise that turn would have to wake our
            // thread again, only to tell it the next deadline.
            let after = |precision| driver.shard(precision).wake_time_after(now);
            let short = after(Precision::Exact);
            Some(if driver.is_dense() { short } else { short.min(after(Precision::Adaptive)) })
        } else {
            return;
        };
        self.helpers.reminder.set(at.filter(|&at| at > now).unwrap_or(Moment::NEVER));
    }

    /// Leaves the rest to a task, or to the reactor's next tick if that comes first.
    fn hand_over(&mut self, horizon: Option<Horizon>) -> ControlFlow<()> {
        self.handed_over = horizon;
        self.helpers.threads_task.wake_by_ref();
        self.set_for_the_next_tick()
    }

    /// The reactor's call will look at everything, so there is nothing to announce.
    fn set_for_the_next_tick(&mut self) -> ControlFlow<()> {
        loop {
            let now = self.turns.driver.now();
            if self.set_timer(now, now).is_pending() {
                return Continue(());
            }
            if !self.runtime.keeps_real_time() {
                return Break(());
            }
        }
    }
}
