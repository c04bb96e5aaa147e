use super::sleep::Sleep;
use crate::api::Scheduler;
use crate::schedule_error::ScheduleError;
use crate::trigger::{Due, Plan, Trigger};
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

/// The runs of a [`Trigger`], to await. Made by [`Scheduler::ticks`].
///
/// The job is the body of your loop, so it runs on your own runtime and never overlaps itself. The
/// trigger is asked for the next run when you ask for the next tick. With the `stream` feature this is
/// also a `Stream`.
///
/// ```
/// use shardwheel::FixedDelay;
/// use std::time::Duration;
///
/// # async fn poll_the_queue() -> bool { false }
/// # futures_executor::block_on(async {
/// let pause = FixedDelay::new(Duration::ZERO, Duration::from_secs(5));
/// let mut ticks = shardwheel::global().ticks(pause)?;
/// while ticks.tick().await.is_some() && poll_the_queue().await {}
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// # }).unwrap();
/// ```
#[derive(Debug)]
#[must_use = "ticks do nothing unless awaited"]
pub struct Ticks<T> {
    scheduler: Scheduler,
    plan: Plan<T>,
    sleep: Sleep,
    stage: TickStage,
    skipped: u64,
}

#[derive(Debug)]
enum TickStage {
    Waiting(Due),
    /// A tick has been handed out, and the caller is at work.
    Working,
    Ended,
}

/// The trigger is never pinned.
impl<T> Unpin for Ticks<T> {}

impl Scheduler {
    /// The runs of `trigger`, as ticks to await.
    ///
    /// # Errors
    /// If the trigger has a zero period or no first run. The error gives it back.
    pub fn ticks<T: Trigger>(&self, trigger: T) -> Result<Ticks<T>, ScheduleError<T>> {
        let mut plan = Plan::new(trigger);
        match plan.first(self.shared.clock()) {
            Ok(first) => Ok(Ticks::new(self, plan, first)),
            Err(kind) => Err(self.refuse(kind, plan.trigger)),
        }
    }
}

impl<T: Trigger> Ticks<T> {
    fn new(scheduler: &Scheduler, plan: Plan<T>, first: Due) -> Self {
        let (mut sleep, scheduler) = (scheduler.sleep(Duration::ZERO), scheduler.clone());
        sleep.restart(&scheduler, first.start());
        Self { scheduler, plan, sleep, stage: TickStage::Waiting(first), skipped: 0 }
    }

    /// Waits for the next run, and returns its deadline. `None` once the trigger has ended.
    ///
    /// Cancel-safe: if this future is dropped, no tick is lost.
    pub async fn tick(&mut self) -> Option<Instant> {
        poll_fn(|context| self.poll_tick(context)).await
    }

    /// Polls for the next run.
    pub fn poll_tick(&mut self, context: &mut Context<'_>) -> Poll<Option<Instant>> {
        let Some(due) = self.next_run() else { return Poll::Ready(None) };
        ready!(Pin::new(&mut self.sleep).poll(context));
        let scheduled = self.sleep.deadline().into_std();
        self.plan.record(due, scheduled, self.sleep.now());
        (self.stage, self.skipped) = (TickStage::Working, due.skipped);
        Poll::Ready(Some(scheduled))
    }

    /// The deadline of the next tick. `None` once the trigger has ended.
    ///
    /// Like [`tick`](Self::tick), this asks the trigger if that has not been done since the last
    /// tick, and the answer stands. So call it when the work of the last tick is done.
    ///
    /// ```
    /// use shardwheel::{Engine, FixedRate, MissedRuns};
    /// use std::time::{Duration, SystemTime};
    ///
    /// let engine = Engine::builder().build_virtual(SystemTime::UNIX_EPOCH)?;
    /// let (start, minute) = (engine.now(), Duration::from_secs(60));
    /// let mut ticks = engine.ticks(FixedRate::new(minute, minute).missed_runs(MissedRuns::Skip))?;
    /// engine.block_on(async {
    ///     ticks.tick().await;
    ///     engine.sleep(minute * 5 / 2).await; // The work overruns.
    ///     assert_eq!(ticks.next_deadline(), Some(start + 4 * minute));
    ///     ticks.tick().await;
    ///     assert_eq!(ticks.skipped(), 2);
    /// });
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn next_deadline(&mut self) -> Option<Instant> {
        self.next_run().map(|_| self.sleep.deadline().into_std())
    }

    /// How many runs were left out just before the last tick, as
    /// [`Tick::skipped`](crate::Tick::skipped) tells a task. Zero before the first.
    pub fn skipped(&self) -> u64 {
        self.skipped
    }

    fn next_run(&mut self) -> Option<Due> {
        if let Some(heir) = self.sleep.heir_of(&self.scheduler) {
            self.scheduler = heir;
        }
        let clock = self.scheduler.shared.clock();
        let is_outdated =
            || matches!(self.stage, TickStage::Waiting(_)) && self.plan.is_outdated(clock);
        if matches!(self.stage, TickStage::Working) || is_outdated() {
            let next = self.plan.next(clock);
            next.inspect(|due| self.sleep.restart(&self.scheduler, due.start()));
            self.stage = next.map_or(TickStage::Ended, TickStage::Waiting);
        }
        match self.stage {
            TickStage::Waiting(due) => Some(due),
            TickStage::Working | TickStage::Ended => None,
        }
    }
}

#[cfg(feature = "stream")]
impl<T: Trigger> futures_core::Stream for Ticks<T> {
    type Item = Instant;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Instant>> {
        self.get_mut().poll_tick(context)
    }
}
