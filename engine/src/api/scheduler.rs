use super::global_threads::{driver_thread, start_pool};
use super::repeater::Repeater;
use super::stats::Stats;
use super::timer::Timer;
use crate::clock::{Moment, Resolution};
use crate::entry::{Deadline, EntryType, Unconfirmed, Unsorted};
use crate::schedule_error::{ScheduleError, ScheduleErrorKind};
use crate::shard::ShardsHandle;
use crate::state::{Mode, Precision, Shared, wall_deadline};
use crate::trigger::Tick;
use crate::trigger::{FixedDelay, FixedRate};
use crate::trigger::{Plan, Trigger};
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
    pub(crate) shared: Arc<Shared>,
    pub(crate) resolution: Resolution,
    pub(crate) precision: Precision,
}

impl Scheduler {
    /// With the engine's own resolution.
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        Self {
            resolution: shared.settings.resolution,
            precision: shared.settings.precision,
            shared,
        }
    }

    #[cfg(feature = "collections")]
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
            && (self.resolution, self.precision) == (other.resolution, other.precision)
    }

    /// The shards whose alarms the engine's own driver fires. The global engine starts that driver now.
    #[inline]
    pub(crate) fn alarm_shards(&self) -> ShardsHandle {
        if self.shared.mode == Mode::Global && !self.shared.is_inherited() {
            driver_thread(&self.shared);
        }
        self.shared.alarms.handle()
    }

    /// A scheduler for the same engine whose deadlines are rounded up to multiples of `step`.
    ///
    /// Its timers are up to that much later, and share wake-ups, which saves most of the CPU time of
    /// dense deadlines. So one engine can pace packets and also expire a million sessions. The
    /// rounding also applies to later runs and to resets, but not to a deadline that has passed. Any
    /// step is valid, and one under a microsecond means a microsecond.
    ///
    /// Its futures keep to that step however dense they are, while those of a scheduler with no
    /// resolution then share wake-ups by themselves. So a step of a microsecond keeps futures exact.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let lazy = shardwheel::global().with_resolution(Duration::from_millis(100));
    /// let expiry = lazy.schedule(Duration::from_secs(1800), || println!("expired"))?;
    /// assert!(expiry.reset(Duration::from_secs(1800)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use = "it returns a new scheduler, and leaves this one as it is"]
    pub fn with_resolution(&self, step: Duration) -> Self {
        let (resolution, precision) = (Resolution::new(step), Precision::Exact);
        Self { shared: Arc::clone(&self.shared), resolution, precision }
    }

    /// Runs `task` as soon as a thread is free.
    ///
    /// ```
    /// assert_eq!(shardwheel::global().submit(|| 1 + 1)?.join()?, 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the engine has been shut down, or is at its capacity. The error gives the closure back.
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
    ///
    /// # Errors
    /// If the engine has been shut down, or is at its capacity. The error gives the closure back.
    #[inline]
    pub fn schedule<F, T>(&self, delay: Duration, task: F) -> Result<Timer<T>, ScheduleError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.once(self.rounded(self.shared.clock().after(delay)), task, |_| ())
    }

    /// Runs `task` once, at `deadline`.
    ///
    /// # Errors
    /// If the engine has been shut down, or is at its capacity. The error gives the closure back.
    #[inline]
    pub fn schedule_at<F, T>(
        &self,
        deadline: impl Into<Instant>,
        task: F,
    ) -> Result<Timer<T>, ScheduleError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.once(self.rounded(self.shared.clock().at(deadline.into())), task, |_| ())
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
    ///
    /// # Errors
    /// If the engine has been shut down, or is at its capacity. The error gives the closure back.
    pub fn schedule_at_wall<F, T>(
        &self,
        time: SystemTime,
        task: F,
    ) -> Result<Timer<T>, ScheduleError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let deadline = wall_deadline(time, self.resolution, self.shared.clock());
        let timer = self.once(deadline, task, |_| ())?;
        self.shared.wall_tasks.follow(&timer.0);
        Ok(timer)
    }

    /// Runs `task` whenever `trigger` says. Runs never overlap.
    ///
    /// After a panic the task goes on, unless the trigger [stops on one](Trigger::stop_on_panic).
    ///
    /// # Errors
    /// If the engine has been shut down or is at its capacity, or if the trigger has a zero period or no
    /// first run.
    /// The error gives the closure back.
    pub fn schedule_repeating<F>(
        &self,
        trigger: impl Trigger,
        task: F,
    ) -> Result<Timer<()>, ScheduleError<F>>
    where
        F: FnMut(&Tick) + Send + 'static,
    {
        self.repeating(trigger, task, |_| ())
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
    ///
    /// # Errors
    /// If the engine has been shut down or is at its capacity, or if `period` is zero.
    /// The error gives the closure back.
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
    ///
    /// # Errors
    /// If the engine has been shut down or is at its capacity, or if `delay` is zero.
    /// The error gives the closure back.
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
        self.shared.clock().now()
    }

    /// The engine's wall clock: `SystemTime::now()`, or the virtual one.
    pub fn wall_now(&self) -> SystemTime {
        self.shared.clock().wall_now()
    }

    /// Whether the engine has been shut down or dropped, and so refuses new tasks.
    pub fn is_shutdown(&self) -> bool {
        self.shared.is_shut_down()
    }

    /// The engine's counters. It takes no lock, but reads the counts of every thread that has used the
    /// engine, so it is for dashboards and not for each request.
    ///
    /// ```
    /// let engine = shardwheel::Engine::new()?;
    /// engine.submit(|| ())?.join()?;
    /// assert_eq!((engine.stats().completed, engine.stats().pending), (1, 0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn stats(&self) -> Stats {
        Stats::gather(&self.shared)
    }

    /// Sets a one-shot, and [shows](super::early_handle) its handle.
    #[inline]
    pub(super) fn once<F, T>(
        &self,
        deadline: Deadline,
        task: F,
        show: impl FnOnce(&Timer<T>),
    ) -> Result<Timer<T>, ScheduleError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        if !self.has_threads() {
            return Err(self.refuse(ScheduleErrorKind::NoThreads, task));
        }
        let allocate = |task, timing| shown(Unconfirmed::once(task, timing), show);
        let scheduled =
            self.shared.shards.admit(EntryType::Once, deadline, self.resolution, task, allocate);
        scheduled.map(Timer).map_err(|(refusal, task)| self.refuse(refusal.into(), task))
    }

    /// Sets a repeating task, and [shows](super::early_handle) its handle.
    pub(super) fn repeating<F: FnMut(&Tick) + Send + 'static>(
        &self,
        trigger: impl Trigger,
        task: F,
        show: impl FnOnce(&Timer<()>),
    ) -> Result<Timer<()>, ScheduleError<F>> {
        let mut plan = Plan::new(trigger);
        let (body, deadline) = match plan.first(self.shared.clock()) {
            Ok(due) => Repeater::new(plan, task, due, self.resolution, self.shared.clock()),
            Err(kind) => return Err(self.refuse(kind, task)),
        };
        if !self.has_threads() {
            return Err(self.refuse(ScheduleErrorKind::NoThreads, body.task));
        }
        let mut entry = None;
        let show = |timer: &Timer<()>| {
            entry = Some(timer.0.share());
            show(timer);
        };
        let allocate = |body, timing| shown(Unconfirmed::repeating(body, timing), show);
        let scheduled = self.shared.shards.admit(
            EntryType::Repeating,
            deadline,
            self.resolution,
            body,
            allocate,
        );
        let task = scheduled.map_err(|(refusal, body)| self.refuse(refusal.into(), body.task))?;
        entry.inspect(|entry| self.shared.wall_tasks.follow(entry));
        Ok(Timer(task))
    }

    #[inline]
    pub(super) fn rounded(&self, deadline: Moment) -> Deadline {
        self.resolution.round(deadline, self.shared.clock()).into()
    }

    /// Whether the engine has the threads that its tasks need. The global one starts them now.
    #[inline]
    fn has_threads(&self) -> bool {
        let shared = &*self.shared;
        shared.mode != Mode::Global || shared.executor.get().is_some() || start_pool(shared)
    }

    #[cold]
    pub(crate) fn refuse<F>(&self, kind: ScheduleErrorKind, task: F) -> ScheduleError<F> {
        self.shared.refused.fetch_add(1, Relaxed);
        ScheduleError::new(kind, task)
    }
}

#[inline]
fn shown<B, T>(
    (mut task, entry): (Unconfirmed<B, T>, Unsorted),
    show: impl FnOnce(&Timer<T>),
) -> (Unconfirmed<B, T>, Unsorted) {
    let timer = Timer(task.handle);
    show(&timer);
    task.handle = timer.0;
    (task, entry)
}

impl fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Scheduler");
        fields.field("shards", &self.shared.shards.len());
        fields.field("shut_down", &self.shared.is_shut_down()).finish_non_exhaustive()
    }
}
