//! [`Sleep`] as its users see it. `wait` has its polling.

#[cfg(feature = "async-io")]
mod on_async_io;
#[cfg(feature = "tokio")]
mod on_paused_clock;
mod source;
mod target;
mod wait;

pub(crate) use source::Source;
pub(crate) use target::Purpose;

use super::budget;
use super::instant::Instant;
use crate::api::Scheduler;
use crate::clock::Clock;
#[cfg(feature = "test-util")]
use crate::driver::tokio::paused;
use crate::trigger::When;
#[cfg(feature = "tokio")]
use on_paused_clock::OnPausedClock;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant as StdInstant};
use target::Target;
use wait::{Ending, Wait};

/// A future that is ready at a deadline. Made by [`sleep`](super::sleep()) and
/// [`sleep_until`](super::sleep_until), or by the [`Scheduler`]'s methods of those names.
///
/// It is owned, `Unpin`, `Send` and `Sync`. The deadline is fixed when it is made, but the engine only
/// hears of it at the first poll. Dropping it cancels it.
///
/// On tokio it is ready only once the runtime has polled its sockets, so that a reply which came in
/// time is seen first. One with a delay of zero is ready at once. But after 128 sleeps that did not
/// have to wait, the thread's next one yields, so that a loop over them cannot starve other tasks.
///
/// ```
/// use shardwheel::time::{self, Duration};
///
/// # futures_executor::block_on(async {
/// let mut idle = time::sleep(Duration::from_secs(60));
/// idle.reset_after(Duration::from_millis(1));
/// (&mut idle).await;
/// idle.reset_after(Duration::from_millis(1)); // It can be used again.
/// idle.await;
/// # });
/// ```
#[must_use = "futures do nothing unless awaited"]
pub struct Sleep(Variant);

enum Variant {
    Plain(Wait),
    #[cfg(feature = "tokio")]
    OnPausedClock(Box<OnPausedClock>),
}

impl Scheduler {
    /// A future that is ready `delay` from now. A zero delay is ready at once.
    #[inline]
    pub fn sleep(&self, delay: Duration) -> Sleep {
        Source::Named(self).after(delay, Purpose::Sleep)
    }

    /// A future that is ready at `deadline`.
    #[inline]
    pub fn sleep_until(&self, deadline: impl Into<StdInstant>) -> Sleep {
        Source::Named(self).until(deadline.into(), Purpose::Sleep)
    }

    /// Like [`sleep`](Self::sleep), for a call that may block a runtime's thread. That runtime could
    /// not fire it.
    #[cfg(feature = "jobs")]
    pub(crate) fn sleep_outside_runtimes(&self, delay: Duration) -> Sleep {
        let mut sleep = self.sleep(delay);
        sleep.wait_mut().stay_with(self);
        sleep
    }
}

impl Sleep {
    /// When it is ready.
    pub fn deadline(&self) -> Instant {
        Instant::from_std(self.wait().target.instant(self.clock()))
    }

    /// Whether the deadline has passed. On tokio's paused clock, as with tokio's own, that is false
    /// until it has been polled.
    #[inline]
    pub fn is_elapsed(&self) -> bool {
        match &self.0 {
            #[cfg(feature = "test-util")]
            Variant::Plain(wait) if wait.is_ambient && paused::engine().is_some() => false,
            Variant::Plain(wait) => wait.is_elapsed(),
            #[cfg(feature = "tokio")]
            Variant::OnPausedClock(sleep) => sleep.is_elapsed(),
        }
    }

    /// Moves the deadline: earlier or later, also after it was ready.
    ///
    /// A task that is waiting stays so, and is woken at the new deadline. It keeps its allocation,
    /// unless one of the two delays is under a millisecond and the other is not.
    #[inline]
    pub fn reset(self: Pin<&mut Self>, deadline: impl Into<StdInstant>) {
        self.get_mut().reset_at(deadline);
    }

    /// Like [`reset`](Self::reset), to `delay` from now and without a pin.
    #[inline]
    pub fn reset_after(&mut self, delay: Duration) {
        if matches!(&self.0, Variant::Plain(wait) if !wait.is_ambient) {
            self.retarget(|target, clock| target.set_after(delay, clock));
        } else {
            let now = self.now();
            self.retarget(|target, clock| target.set_after_instant(now, delay, clock));
        }
        if delay.is_zero() {
            self.skip_the_wait();
        }
    }

    /// Like [`reset`](Self::reset), without a pin.
    #[inline]
    pub fn reset_at(&mut self, deadline: impl Into<StdInstant>) {
        let when = When::At(deadline.into());
        self.retarget(|target, clock| target.set(when, clock));
    }

    /// Like [`reset_at`](Self::reset_at), for a timer that counts as being `length` long.
    #[inline]
    pub(super) fn move_to(&mut self, when: When, length: Duration) {
        self.retarget(|target, clock| target.set_with_length(when, length, clock));
    }

    /// Starts over with no waiter.
    pub(super) fn restart(&mut self, when: When) {
        self.wait_mut().disarm();
        self.retarget(|target, clock| target.set(when, clock));
    }

    /// For a deadline that is the present by definition, so that no reply can have come before it.
    pub(super) fn skip_the_wait(&mut self) {
        self.wait_mut().skip();
    }

    #[inline]
    pub(super) fn clock(&self) -> &Clock {
        self.wait().clock()
    }

    /// The present on the clock that it follows.
    #[inline]
    pub(super) fn now(&self) -> StdInstant {
        if self.wait().is_ambient { crate::api::now_in_runtime() } else { self.clock().now() }
    }

    #[inline]
    fn retarget(&mut self, change: impl FnOnce(&mut Target, &Clock)) {
        match &mut self.0 {
            Variant::Plain(wait) => wait.retarget(change),
            #[cfg(feature = "tokio")]
            Variant::OnPausedClock(sleep) => sleep.retarget(change),
        }
    }

    #[inline]
    fn wait(&self) -> &Wait {
        match &self.0 {
            Variant::Plain(wait) => wait,
            #[cfg(feature = "tokio")]
            Variant::OnPausedClock(sleep) => &sleep.wait,
        }
    }

    #[inline]
    fn wait_mut(&mut self) -> &mut Wait {
        match &mut self.0 {
            Variant::Plain(wait) => wait,
            #[cfg(feature = "tokio")]
            Variant::OnPausedClock(sleep) => &mut sleep.wait,
        }
    }

    /// `None` unless one of tokio's timers does the waiting.
    #[inline]
    #[cfg_attr(not(feature = "tokio"), expect(unused_variables))]
    fn poll_on_paused_clock(
        &mut self,
        ignores_budget: bool,
        context: &mut Context<'_>,
    ) -> Option<Poll<()>> {
        #[cfg(feature = "test-util")]
        if self.wait().is_ambient && !paused::seems_real(self.clock()) {
            self.move_to_paused_clock();
        }
        match &mut self.0 {
            Variant::Plain(_) => None,
            #[cfg(feature = "tokio")]
            Variant::OnPausedClock(sleep) => sleep.poll(ignores_budget, context),
        }
    }

    #[cfg(feature = "test-util")]
    #[cold]
    fn move_to_paused_clock(&mut self) {
        if let Some(engine) = paused::engine() {
            *self = Scheduler::new(engine).sleep_until(self.deadline());
        }
    }

    /// Polls it as the deadline of a future that has just been pending. `had_budget` is about the
    /// time before that future's poll, so one that spends the budget each time cannot hide the deadline.
    #[inline]
    pub(super) fn poll_as_limit(
        &mut self,
        had_budget: bool,
        context: &mut Context<'_>,
    ) -> Poll<()> {
        if let Some(poll) = self.poll_on_paused_clock(had_budget, context) {
            return poll;
        }
        if ready!(self.wait_mut().poll(context.waker())) == Ending::Waited {
            self.wait_mut().budget.note_a_wait();
        }
        ready!(self.wait_mut().budget.poll_for_a_timeout(had_budget, context));
        self.charge_the_task();
        Poll::Ready(())
    }

    #[inline]
    fn charge_the_task(&self) {
        #[cfg(feature = "tokio")]
        if self.wait().is_on_runtime() {
            super::task_budget::charge();
        }
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let this = self.get_mut();
        if let Some(poll) = this.poll_on_paused_clock(false, context) {
            return poll;
        }
        let ending = ready!(this.wait_mut().poll(context.waker()));
        ready!(this.wait_mut().budget.poll_for_a_sleep(context));
        match ending {
            Ending::Waited => budget::refill(),
            Ending::AlreadyDue => ready!(budget::spend(context)),
        }
        this.charge_the_task();
        Poll::Ready(())
    }
}

impl fmt::Debug for Sleep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sleep").field("deadline", &self.deadline()).finish_non_exhaustive()
    }
}
