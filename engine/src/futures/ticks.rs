use super::sleep::Sleep;
use crate::api::{Due, Plan, ScheduleError, Scheduler, Trigger, When};
use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

/// A job that overruns finds every tick ready. After this many in a row it yields once, so that a
/// timeout around it, and the other tasks on its thread, get their turn.
const STREAK: u8 = 128;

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
    pub(super) plan: Plan<T>,
    sleep: Sleep,
    stage: Stage,
    /// Ticks since the last poll that was pending.
    streak: u8,
}

#[derive(Debug)]
enum Stage {
    Waiting(When),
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
        match plan.first(self.core.clock()) {
            Ok(first) => Ok(Ticks::new(self, plan, first)),
            Err(kind) => Err(self.refuse(kind, plan.trigger)),
        }
    }
}

impl<T: Trigger> Ticks<T> {
    pub(super) fn new(scheduler: &Scheduler, plan: Plan<T>, first: Due) -> Self {
        let mut sleep = scheduler.sleep(Duration::ZERO);
        sleep.restart(first.when);
        Self { plan, sleep, stage: Stage::Waiting(first.when), streak: 0 }
    }

    /// Waits for the next run, and returns its deadline. `None` once the trigger has ended.
    ///
    /// Cancel-safe: if this future is dropped, no tick is lost.
    pub async fn tick(&mut self) -> Option<Instant> {
        poll_fn(|context| self.poll_tick(context)).await
    }

    /// Polls for the next run.
    pub fn poll_tick(&mut self, context: &mut Context<'_>) -> Poll<Option<Instant>> {
        if let Stage::Working = self.stage {
            let next = self.plan.next(self.sleep.clock());
            next.inspect(|due| self.sleep.restart(due.when));
            self.stage = next.map_or(Stage::Ended, |due| Stage::Waiting(due.when));
        }
        let Stage::Waiting(when) = self.stage else { return Poll::Ready(None) };
        let streak = mem::take(&mut self.streak);
        ready!(Pin::new(&mut self.sleep).poll(context));
        if streak == STREAK {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        self.streak = streak + 1;
        let scheduled = self.sleep.deadline();
        self.plan.record(when, scheduled, self.sleep.clock().now());
        self.stage = Stage::Working;
        Poll::Ready(Some(scheduled))
    }

    /// Moves the next tick to `delay` from now.
    pub(super) fn postpone(&mut self, delay: Duration) {
        self.sleep.reset(delay);
        self.stage = Stage::Waiting(When::At(self.sleep.deadline()));
    }
}

#[cfg(feature = "stream")]
impl<T: Trigger> futures_core::Stream for Ticks<T> {
    type Item = Instant;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Instant>> {
        self.get_mut().poll_tick(context)
    }
}
