use super::budget;
use super::deadline::IntoDeadline;
use crate::api::{Scheduler, global};
use crate::clock::{Clock, Deadline, Moment, Resolution, saturating_add};
use crate::entry::Alarm;
use crate::shard::{Handle, Shards};
use crate::trigger::When;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

/// A future that is ready at a deadline. Made by [`Scheduler::sleep`] and [`Scheduler::sleep_until`].
///
/// It is owned, `Unpin`, `Send` and `Sync`. The deadline is fixed when it is made, but the engine only
/// hears of it at the first poll. Dropping it cancels it.
///
/// One that is already due is ready at once. But after 128 such on a thread, the next yields to the
/// executor first, so that a loop over them cannot starve other tasks.
///
/// ```
/// use std::time::Duration;
///
/// # futures_executor::block_on(async {
/// let mut idle = shardwheel::global().sleep(Duration::from_secs(60));
/// idle.reset(Duration::from_millis(1));
/// (&mut idle).await;
/// idle.reset(Duration::from_millis(1)); // It can be used again.
/// idle.await;
/// # });
/// ```
#[must_use = "futures do nothing unless awaited"]
pub struct Sleep {
    /// Only the drop takes it.
    shards: Option<Handle>,
    resolution: Resolution,
    deadline: Moment,
    /// The deadline as the caller gave it, unless that was as a delay.
    asked: Option<When>,
    alarm: Option<Alarm>,
    elapsed: bool,
}

/// How a sleep came to be ready.
pub(super) enum Ending {
    /// Its task has been away, waiting for it.
    Waited,
    AlreadyDue,
}

impl Scheduler {
    /// A future that is ready `delay` from now. A zero delay is ready at once.
    #[inline]
    pub fn sleep(&self, delay: Duration) -> Sleep {
        Sleep::new(self, self.shared.clock().after(delay), None)
    }

    /// A future that is ready at `deadline`.
    #[inline]
    pub fn sleep_until(&self, deadline: Instant) -> Sleep {
        Sleep::new(self, self.shared.clock().at(deadline), Some(When::At(deadline)))
    }
}

impl Sleep {
    #[inline]
    fn new(scheduler: &Scheduler, deadline: Moment, asked: Option<When>) -> Self {
        let (shards, resolution) = (scheduler.shared.shards.handle(), scheduler.resolution);
        let deadline = resolution.round(deadline, scheduler.shared.clock());
        Self { shards: Some(shards), resolution, deadline, asked, alarm: None, elapsed: false }
    }

    /// When it is ready.
    pub fn deadline(&self) -> Instant {
        match self.asked {
            Some(When::At(instant)) => instant,
            Some(when @ When::AtWall(_)) => self.clock().instant(when.deadline(self.clock()).at),
            None => self.clock().instant(self.deadline),
        }
    }

    /// Whether the deadline has passed.
    #[inline]
    pub fn is_elapsed(&self) -> bool {
        let clock = self.clock();
        match self.asked {
            _ if self.elapsed => true,
            Some(When::AtWall(time)) => time <= clock.wall_now(),
            // Within the microsecond that the deadline was rounded by, ask the instant itself.
            Some(When::At(instant)) => {
                clock.has_passed(self.deadline.before(Moment::UNIT)) && instant <= clock.now()
            }
            None => clock.has_passed(self.deadline),
        }
    }

    /// Moves the deadline, to a `Duration` from now or to an `Instant`: earlier or later, also after
    /// it was ready.
    ///
    /// A task that is waiting stays so, and is woken at the new deadline. It keeps its allocation.
    #[inline]
    pub fn reset(&mut self, deadline: impl IntoDeadline) {
        deadline.apply_to(self);
    }

    /// Like [`reset`](Self::reset), to `delay` from now.
    #[inline]
    pub fn reset_after(&mut self, delay: Duration) {
        self.retarget(self.clock().after(delay), None);
        self.elapsed = delay.is_zero();
    }

    /// Like [`reset`](Self::reset), to an instant.
    #[inline]
    pub fn reset_at(&mut self, deadline: Instant) {
        self.retarget(self.clock().at(deadline), Some(When::At(deadline)));
        self.elapsed = self.is_elapsed();
    }

    /// Starts over with no waiter.
    pub(super) fn restart(&mut self, when: When) {
        self.disarm();
        self.retarget(when.deadline(self.clock()).at, Some(when));
    }

    #[inline]
    fn shards(&self) -> &Shards {
        self.shards.as_ref().expect("only taken by the drop")
    }

    #[inline]
    pub(super) fn clock(&self) -> &Clock {
        &self.shards().common().clock
    }

    #[inline]
    fn retarget(&mut self, deadline: Moment, asked: Option<When>) {
        let deadline = self.resolution.round(deadline, self.clock());
        (self.deadline, self.asked, self.elapsed) = (deadline, asked, false);
        // An alarm that refuses has woken its task, whose next poll sets a new one.
        if self.alarm.as_ref().is_some_and(|alarm| !self.shards().reset_alarm(alarm, deadline)) {
            self.disarm();
        }
    }

    #[inline]
    fn disarm(&mut self) {
        if let Some(alarm) = self.alarm.take() {
            self.shards().disarm(alarm);
        }
    }

    #[inline]
    fn alarm_deadline(&self) -> Deadline {
        match self.asked {
            Some(when @ When::AtWall(_)) => {
                self.resolution.round_either(when.deadline(self.clock()), self.clock())
            }
            _ => self.deadline.into(),
        }
    }

    /// Polls without regard to the thread's [`budget`].
    #[inline]
    pub(super) fn poll_deadline(&mut self, context: &mut Context<'_>) -> Poll<Ending> {
        let mut ending = Ending::AlreadyDue;
        if let (Some(alarm), false) = (&mut self.alarm, self.elapsed) {
            match alarm.poll(context.waker()) {
                // The wall clock may have been stepped back since the alarm was set.
                Poll::Ready(fired) => {
                    self.elapsed = fired && !matches!(self.asked, Some(When::AtWall(_)));
                }
                // A tie in virtual time must not depend on whether the engine has had its turn.
                Poll::Pending if self.is_virtual() && self.is_elapsed() => {}
                // In a child of `fork`, no thread would ever fire it.
                Poll::Pending if self.shards().common().is_inherited() => {}
                Poll::Pending => return Poll::Pending,
            }
            ending = Ending::Waited;
        }
        self.disarm();
        while !self.is_elapsed() {
            self.alarm = self.shards().arm(self.alarm_deadline(), context.waker().clone());
            if self.alarm.is_some() {
                return Poll::Pending;
            }
            self.move_to_global();
        }
        self.elapsed = true;
        Poll::Ready(ending)
    }

    #[inline]
    fn is_virtual(&self) -> bool {
        matches!(self.clock(), Clock::Simulated(_))
    }

    /// Leaves an engine that has stopped.
    #[cold]
    fn move_to_global(&mut self) {
        // Virtual time means nothing there, so carry over what is left of it.
        let left = self
            .is_virtual()
            .then(|| self.deadline().saturating_duration_since(self.clock().now()));
        self.shards = Some(global().shared.shards.handle());
        if let Some(left) = left {
            self.restart(When::At(saturating_add(Instant::now(), left)));
        }
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        match ready!(self.get_mut().poll_deadline(context)) {
            Ending::Waited => budget::refill(),
            Ending::AlreadyDue => ready!(budget::spend(context)),
        }
        Poll::Ready(())
    }
}

impl Drop for Sleep {
    #[inline]
    fn drop(&mut self) {
        self.disarm();
        if let Some(shards) = self.shards.take() {
            shards.recycle();
        }
    }
}

impl fmt::Debug for Sleep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sleep").field("deadline", &self.deadline()).finish_non_exhaustive()
    }
}
