use super::repeater::Repeater;
use super::schedule_error::{ScheduleError, ScheduleErrorKind};
use super::stats::Stats;
use super::tick::Tick;
use super::timer::Timer;
use super::trigger::{Plan, Trigger};
use super::triggers::{FixedDelay, FixedRate};
use crate::clock::Deadline;
use crate::pool::Core;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

/// Schedules tasks on an engine, from any thread. Cheap to clone.
///
/// No call that schedules takes a lock or waits for another thread. Each is refused with a
/// [`ScheduleError`] if the engine has been shut down or is at its capacity. A deadline in the past
/// means now, and any `Duration` is valid: one beyond some 570 years means never.
///
/// A scheduler does not keep its engine running. Code that takes one can be tested unchanged on a
/// [`VirtualEngine`](crate::VirtualEngine).
#[derive(Clone)]
pub struct Scheduler {
    pub(crate) core: Arc<Core>,
}

impl Scheduler {
    /// Runs `task` as soon as a thread is free.
    ///
    /// ```
    /// assert_eq!(shardwheel::global().submit(|| 1 + 1)?.join()?, 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn submit<F, T>(&self, task: F) -> Result<Timer<T>, ScheduleError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.schedule(Duration::ZERO, task)
    }

    /// Runs `task` once, `delay` from now.
    ///
    /// ```
    /// use std::time::{Duration, Instant};
    ///
    /// let (start, delay) = (Instant::now(), Duration::from_millis(5));
    /// let timer = shardwheel::global().schedule(delay, move || start.elapsed())?;
    /// assert!(timer.join()? >= delay);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn schedule<F, T>(&self, delay: Duration, task: F) -> Result<Timer<T>, ScheduleError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.once(self.core.clock().after(delay).into(), task)
    }

    /// Runs `task` once, at `deadline`.
    #[inline]
    pub fn schedule_at<F, T>(
        &self,
        deadline: Instant,
        task: F,
    ) -> Result<Timer<T>, ScheduleError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.once(self.core.clock().at(deadline).into(), task)
    }

    /// Runs `task` once, when the wall clock shows `time`.
    ///
    /// If the clock is stepped back, the task waits for it. If the clock jumps past `time`, or the
    /// machine was suspended, the task runs within 10 s. A [`reset`](Timer::reset) makes it an
    /// ordinary timer.
    ///
    /// ```
    /// use std::time::{Duration, SystemTime};
    ///
    /// let time = SystemTime::now() + Duration::from_millis(5);
    /// assert!(shardwheel::global().schedule_at_wall(time, SystemTime::now)?.join()? >= time);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn schedule_at_wall<F, T>(
        &self,
        time: SystemTime,
        task: F,
    ) -> Result<Timer<T>, ScheduleError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.once(self.core.clock().at_wall(time), task)
    }

    /// Runs `task` whenever `trigger` says. Runs never overlap.
    ///
    /// After a panic the task goes on, unless the trigger [stops on one](Trigger::stop_on_panic).
    /// Also refused if the trigger has a zero period or no first run.
    pub fn schedule_repeating<F>(
        &self,
        trigger: impl Trigger,
        task: F,
    ) -> Result<Timer<()>, ScheduleError<F>>
    where
        F: FnMut(&Tick) + Send + 'static,
    {
        let mut plan = Plan::new(trigger);
        let (body, aim) = match plan.first(self.core.clock()) {
            Ok(due) => Repeater::new(plan, task, due, self.core.clock()),
            Err(kind) => return Err(self.refuse(kind, task)),
        };
        let scheduled = self.core.nearest_shard().schedule_repeating(aim, body);
        scheduled.map(Timer).map_err(|(refusal, body)| self.refuse(refusal.into(), body.task))
    }

    /// Runs `task` after `first` and then every `period`, without drift. See [`FixedRate`].
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let second = Duration::from_secs(1);
    /// let beat = shardwheel::global().schedule_at_fixed_rate(second, second, |tick| {
    ///     println!("{:?} late", tick.lateness());
    /// })?;
    /// assert!(beat.cancel());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn schedule_at_fixed_rate<F>(
        &self,
        first: Duration,
        period: Duration,
        task: F,
    ) -> Result<Timer<()>, ScheduleError<F>>
    where
        F: FnMut(&Tick) + Send + 'static,
    {
        self.schedule_repeating(FixedRate::new(first, period), task)
    }

    /// Runs `task` after `first`, and then `delay` after the end of each run.
    pub fn schedule_with_fixed_delay<F>(
        &self,
        first: Duration,
        delay: Duration,
        task: F,
    ) -> Result<Timer<()>, ScheduleError<F>>
    where
        F: FnMut(&Tick) + Send + 'static,
    {
        self.schedule_repeating(FixedDelay::new(first, delay), task)
    }

    /// The engine's present: `Instant::now()`, or the virtual time.
    #[inline]
    pub fn now(&self) -> Instant {
        self.core.clock().now()
    }

    /// The engine's wall clock: `SystemTime::now()`, or the virtual one.
    pub fn wall_now(&self) -> SystemTime {
        self.core.clock().wall_now()
    }

    /// Whether the engine has been shut down or dropped, and so refuses new tasks.
    pub fn is_shutdown(&self) -> bool {
        self.core.is_shut_down()
    }

    /// The engine's counters. For dashboards, not for the hot path: it waits its turn at each shard.
    ///
    /// ```
    /// let engine = shardwheel::Engine::new()?;
    /// engine.submit(|| ())?.join()?;
    /// assert_eq!((engine.stats().completed, engine.stats().pending), (1, 0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn stats(&self) -> Stats {
        Stats::gather(&self.core)
    }

    #[inline]
    fn once<F, T>(&self, aim: Deadline, task: F) -> Result<Timer<T>, ScheduleError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let scheduled = self.core.nearest_shard().schedule_once(aim, task);
        scheduled.map(Timer).map_err(|(refusal, task)| self.refuse(refusal.into(), task))
    }

    #[cold]
    pub(crate) fn refuse<F>(&self, kind: ScheduleErrorKind, task: F) -> ScheduleError<F> {
        self.core.refused.fetch_add(1, Relaxed);
        ScheduleError::new(kind, task)
    }
}

impl fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Scheduler");
        fields.field("shards", &self.core.shards.len());
        fields.field("shut_down", &self.core.is_shut_down()).finish_non_exhaustive()
    }
}
