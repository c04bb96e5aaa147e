//! [`Sleep`] as its users see it. The other files have its polling, one for each clock.

#[cfg(feature = "async-io")]
mod on_async_io;
#[cfg(feature = "tokio")]
mod on_runtime_clock;
mod on_wall_clock;
mod source;
mod target;
mod variant;
mod wait;

pub(crate) use source::Source;
pub(crate) use target::Purpose;
pub(super) use target::Setting;
pub(super) use wait::PolledAs;

use super::instant::Instant;
use crate::api::Scheduler;
use crate::state::Mode;
use crate::trigger::When;
use on_wall_clock::OnWallClock;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant as StdInstant, SystemTime};
use variant::Variant;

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

    /// A future that is ready when the wall clock shows `time`, so that a suspend counts.
    ///
    /// If the clock is stepped back, the future waits for it. If the clock jumps past `time`, or the
    /// machine was suspended, it is ready within 10 s. A [`reset`](Sleep::reset) makes it an ordinary
    /// sleep. Unlike that, it takes a lock when it is made.
    ///
    /// ```
    /// use std::time::{Duration, UNIX_EPOCH};
    ///
    /// let engine = shardwheel::Engine::builder().build_virtual(UNIX_EPOCH)?;
    /// let (start, noon) = (engine.now(), UNIX_EPOCH + Duration::from_secs(12 * 3600));
    /// let lunch = engine.sleep_until_wall(noon);
    /// engine.set_wall_clock(noon); // The machine has slept through the morning.
    /// engine.block_on(lunch);
    /// assert_eq!(engine.now(), start);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn sleep_until_wall(&self, time: SystemTime) -> Sleep {
        Sleep(Variant::OnWallClock(OnWallClock::new(self, time)))
    }

    /// Like [`sleep`](Self::sleep), for a call that may block a runtime's thread. That runtime could
    /// not fire it.
    #[cfg(feature = "jobs")]
    pub(crate) fn sleep_outside_runtimes(&self, delay: Duration) -> Sleep {
        let mut sleep = self.sleep(delay);
        if let Variant::Plain(wait) = &mut sleep.0 {
            wait.stay_with(self);
        }
        sleep
    }
}

impl Sleep {
    /// When it is ready. For a time on the wall clock, this is an estimate.
    pub fn deadline(&self) -> Instant {
        Instant::from_std(self.0.deadline())
    }

    /// Whether the deadline has passed. On tokio's paused clock, as with tokio's own, that is false
    /// until it has been polled.
    #[inline]
    pub fn is_elapsed(&self) -> bool {
        self.0.is_elapsed()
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
        self.set(if delay.is_zero() { Setting::Now(self.now()) } else { Setting::After(delay) });
    }

    /// Like [`reset`](Self::reset), without a pin.
    #[inline]
    pub fn reset_at(&mut self, deadline: impl Into<StdInstant>) {
        self.set(Setting::At(deadline.into()));
    }

    #[inline(always)]
    pub(super) fn set(&mut self, setting: Setting) {
        self.0.set(setting);
    }

    /// Starts over, as a sleep that `scheduler` has made.
    pub(super) fn restart(&mut self, scheduler: &Scheduler, when: When) {
        match (when, &mut self.0) {
            (When::At(deadline), _) => *self = scheduler.sleep_until(deadline),
            (When::AtWall(time), Variant::OnWallClock(sleep)) => sleep.set_wall(time),
            (When::AtWall(time), _) => *self = scheduler.sleep_until_wall(time),
        }
    }

    /// The present on the clock that it follows.
    #[inline]
    pub(super) fn now(&self) -> StdInstant {
        self.0.now()
    }

    #[inline]
    pub(super) fn poll_as(&mut self, role: PolledAs, context: &mut Context<'_>) -> Poll<()> {
        self.0.poll(role, context)
    }

    /// The scheduler that carries on for the one that has made this sleep, if that one is gone.
    pub(super) fn heir_of(&self, maker: &Scheduler) -> Option<Scheduler> {
        let engine = &maker.shared;
        let has_moved = !std::ptr::eq(self.0.clock(), &engine.alarms.common().clock);
        (engine.is_inherited() || has_moved && engine.mode != Mode::Global)
            .then(|| Scheduler { shared: crate::global().shared.share(), ..maker.clone() })
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        self.get_mut().poll_as(PolledAs::Sleep, context)
    }
}

impl fmt::Debug for Sleep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sleep").field("deadline", &self.deadline()).finish_non_exhaustive()
    }
}
