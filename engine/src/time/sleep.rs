use super::budget;
use super::instant::Instant;
use super::replies::{CatchUp, Step};
use crate::api::{Scheduler, global};
use crate::clock::{Clock, Deadline, Moment, Resolution, saturating_add};
use crate::entry::Alarm;
use crate::shard::{Handle, IoOrder, Shards};
use crate::state::Precision;
use crate::trigger::When;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::{Duration, Instant as StdInstant};

#[cfg(feature = "tokio")]
mod on_tokio;

/// A future that is ready at a deadline. Made by [`sleep`](super::sleep()) and
/// [`sleep_until`](super::sleep_until), or by the [`Scheduler`]'s methods of those names.
///
/// It is owned, `Unpin`, `Send` and `Sync`. The deadline is fixed when it is made, but the engine only
/// hears of it at the first poll. Dropping it cancels it.
///
/// Before it is ready, it may let the runtime poll its sockets, so that a reply which came in time is
/// seen first. One with a delay of zero is ready at once. But after 128 sleeps that did not have to
/// wait, the thread's next one yields, so that a loop over them cannot starve other tasks.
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
pub struct Sleep {
    /// Only the drop takes it.
    shards: Option<Handle>,
    resolution: Resolution,
    precision: Precision,
    deadline: Moment,
    /// The deadline as the caller gave it, unless that was as a delay.
    asked: Option<When>,
    alarm: Option<Alarm>,
    stage: Stage,
    /// It was made on the global engine for want of another, and so moves to a clock that is paused.
    #[cfg(feature = "test-util")]
    is_ambient: bool,
}

enum Stage {
    Waiting,
    /// It is due, and the alarm is only there to end this stage.
    CatchingUp(Box<CatchUp>),
    /// On tokio's paused clock, one of tokio's timers does the waiting.
    #[cfg(feature = "tokio")]
    OnTokio(Box<on_tokio::Timer>),
    Ready,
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
        let clock = self.shared.clock();
        if delay.is_zero() || matches!(clock, Clock::Simulated(_)) {
            return self.sleep_in_two_steps(delay);
        }
        Sleep::new(self, clock.after(delay), None)
    }

    /// A future that is ready at `deadline`.
    #[inline]
    pub fn sleep_until(&self, deadline: impl Into<StdInstant>) -> Sleep {
        let deadline = deadline.into();
        Sleep::new(self, self.shared.clock().at(deadline), Some(When::At(deadline)))
    }

    /// For the delays that `reset_after` treats in a way of their own.
    #[cold]
    fn sleep_in_two_steps(&self, delay: Duration) -> Sleep {
        let mut sleep = Sleep::new(self, Moment::NEVER, None);
        sleep.reset_after(delay);
        sleep
    }
}

impl Sleep {
    #[inline]
    fn new(scheduler: &Scheduler, deadline: Moment, asked: Option<When>) -> Self {
        Self {
            shards: Some(scheduler.alarm_shard()),
            precision: scheduler.precision,
            resolution: scheduler.resolution,
            deadline: scheduler.resolution.round(deadline, scheduler.shared.clock()),
            asked,
            alarm: None,
            stage: Stage::Waiting,
            #[cfg(feature = "test-util")]
            is_ambient: false,
        }
    }

    /// Makes a sleep for code that has not chosen `scheduler`, or has chosen the global one for a
    /// library. In a test, that stands for the runtime's own clock.
    #[inline]
    pub(crate) fn ambient(scheduler: &Scheduler, make: impl FnOnce(&Scheduler) -> Self) -> Self {
        #[cfg(feature = "test-util")]
        if scheduler.shared.mode == crate::state::Mode::Global {
            let paused = crate::api::on_paused_clock();
            let mut sleep = make(paused.as_ref().unwrap_or(scheduler));
            sleep.is_ambient = paused.is_none();
            return sleep;
        }
        make(scheduler)
    }

    /// The present on the clock of such a sleep.
    #[cfg(any(feature = "hyper", feature = "quinn"))]
    #[inline]
    pub(crate) fn ambient_now(scheduler: &Scheduler) -> StdInstant {
        #[cfg(feature = "test-util")]
        if scheduler.shared.mode == crate::state::Mode::Global {
            return crate::driver::paused::now();
        }
        scheduler.now()
    }

    /// When it is ready.
    pub fn deadline(&self) -> Instant {
        Instant::from_std(match self.asked {
            Some(When::At(instant)) => instant,
            Some(when @ When::AtWall(_)) => self.clock().instant(when.deadline(self.clock()).at),
            None => self.clock().instant(self.deadline),
        })
    }

    /// Whether the deadline has passed. On tokio's paused clock, as with tokio's own, that is false
    /// until it has been polled.
    #[inline]
    pub fn is_elapsed(&self) -> bool {
        #[cfg(feature = "tokio")]
        if self.is_on_tokio() {
            return self.is_elapsed_on_tokio();
        }
        self.is_due()
    }

    #[inline(always)]
    fn is_due(&self) -> bool {
        let clock = self.clock();
        match self.asked {
            _ if matches!(self.stage, Stage::Ready) => true,
            Some(When::AtWall(time)) => time <= clock.wall_now(),
            // Within the microsecond that the deadline was rounded by, ask the instant itself.
            Some(When::At(instant)) => {
                clock.has_passed(self.deadline.before(Moment::UNIT)) && instant <= clock.now()
            }
            None => clock.has_passed(self.deadline),
        }
    }

    /// Moves the deadline: earlier or later, also after it was ready.
    ///
    /// A task that is waiting stays so, and is woken at the new deadline. It keeps its allocation.
    #[inline]
    pub fn reset(self: Pin<&mut Self>, deadline: impl Into<StdInstant>) {
        self.get_mut().reset_at(deadline);
    }

    /// Like [`reset`](Self::reset), to `delay` from now and without a pin.
    #[inline]
    pub fn reset_after(&mut self, delay: Duration) {
        #[cfg(feature = "tokio")]
        if self.is_on_tokio() {
            return self.reset_at(saturating_add(self.clock().now(), delay));
        }
        self.retarget(self.clock().after(delay), None);
        if delay.is_zero() {
            self.skip_the_wait();
        }
    }

    /// Like [`reset`](Self::reset), without a pin.
    #[inline]
    pub fn reset_at(&mut self, deadline: impl Into<StdInstant>) {
        let deadline = deadline.into();
        self.retarget(self.clock().at(deadline), Some(When::At(deadline)));
    }

    /// Starts over with no waiter.
    pub(super) fn restart(&mut self, when: When) {
        self.disarm();
        self.stage = Stage::Waiting;
        self.retarget(when.deadline(self.clock()).at, Some(when));
    }

    /// For a deadline that is the present by definition, so that no reply can have come before it.
    pub(super) fn skip_the_wait(&mut self) {
        #[cfg(feature = "tokio")]
        if self.is_on_tokio() {
            return;
        }
        self.stage = Stage::Ready;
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
        (self.deadline, self.asked) = (deadline, asked);
        #[cfg(feature = "tokio")]
        if self.reset_on_tokio() {
            return;
        }
        self.stage = Stage::Waiting;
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

    /// Polls without regard to the thread's [`budget`].
    #[inline]
    pub(super) fn poll_deadline(&mut self, context: &mut Context<'_>) -> Poll<Ending> {
        #[cfg(feature = "tokio")]
        if let Some(poll) = self.poll_on_tokio(context) {
            return poll.map(|()| Ending::Waited);
        }
        match self.stage {
            Stage::Waiting => {
                let has_waited = self.alarm.is_some();
                let has_fired = ready!(self.poll_alarm(context.waker()));
                self.finish(has_waited, has_fired, context)
            }
            Stage::CatchingUp(_) => self.catch_up(self.clock().moment(), context),
            _ => {
                self.disarm();
                Poll::Ready(Ending::AlreadyDue)
            }
        }
    }

    /// Ready at the deadline, with whether it is the alarm that says so and not just the clock.
    #[inline(always)]
    fn poll_alarm(&mut self, waker: &Waker) -> Poll<bool> {
        match self.alarm.as_mut().map(|alarm| alarm.poll(waker)) {
            // The wall clock may have been stepped back since the alarm was set.
            Some(Poll::Ready(true)) if !matches!(self.asked, Some(When::AtWall(_))) => {
                self.disarm();
                return Poll::Ready(true);
            }
            // The driver may be unable to run, and in a child of `fork` there is none.
            Some(Poll::Pending) if !self.is_due() && !self.shards().common().is_inherited() => {
                return Poll::Pending;
            }
            _ => self.disarm(),
        }
        while !self.is_due() {
            if self.arm(self.alarm_deadline(), waker) {
                return Poll::Pending;
            }
        }
        Poll::Ready(false)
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

    /// False if its engine has stopped. It has then moved to the global one.
    #[inline]
    fn arm(&mut self, deadline: Deadline, waker: &Waker) -> bool {
        self.alarm =
            self.shards().arm(self.precision.index_in(self.shards()), deadline, waker.clone());
        if self.alarm.is_none() {
            self.move_to_global();
        }
        self.alarm.is_some()
    }

    /// The deadline has come. See [`replies`](super::replies) for why that may not be the end.
    #[inline(never)]
    fn finish(&mut self, has_waited: bool, has_fired: bool, context: &Context<'_>) -> Poll<Ending> {
        let (common, now) = (self.shards().common(), self.clock().moment());
        let catch_up = match (&common.clock, common.io_order) {
            (Clock::Simulated(_), _) => None,
            (_, IoOrder::IoFirst) if has_fired => None,
            _ if has_waited => CatchUp::after_waiting(self.due_since(), now, context),
            _ => CatchUp::already_due(self.due_since(), now, context),
        };
        match catch_up {
            Some(catch_up) => {
                self.stage = Stage::CatchingUp(Box::new(catch_up));
                self.catch_up(now, context)
            }
            None if has_waited => Poll::Ready(self.end_the_wait(now)),
            None => {
                self.stage = Stage::Ready;
                Poll::Ready(Ending::AlreadyDue)
            }
        }
    }

    fn catch_up(&mut self, now: Moment, context: &Context<'_>) -> Poll<Ending> {
        let deadline = self.due_since();
        let Stage::CatchingUp(catch_up) = &mut self.stage else {
            unreachable!("the callers' stage")
        };
        let step = catch_up.step(deadline, now, context);
        self.disarm();
        let Step::WakeAt(until) = step else { return Poll::Ready(self.end_the_wait(now)) };
        while !self.arm(until.into(), context.waker()) {}
        Poll::Pending
    }

    fn end_the_wait(&mut self, now: Moment) -> Ending {
        self.shards().count_ready(now.since(self.due_since()));
        self.stage = Stage::Ready;
        Ending::Waited
    }

    /// The deadline. Unlike the field, it is not brought forward to when it was set.
    fn due_since(&self) -> Moment {
        match self.asked {
            Some(When::At(instant)) if self.resolution == Resolution::FINEST => {
                self.deadline.min(Moment::floor(instant))
            }
            _ => self.deadline,
        }
    }

    #[cold]
    fn move_to_global(&mut self) {
        // Virtual time means nothing there, so carry over what is left of it.
        let left = matches!(self.clock(), Clock::Simulated(_))
            .then(|| self.deadline().into_std().saturating_duration_since(self.clock().now()));
        self.shards = Some(global().alarm_shard());
        if let Some(left) = left {
            self.restart(When::At(saturating_add(StdInstant::now(), left)));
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
