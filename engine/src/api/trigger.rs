//! The trait that says when a repeating task runs, and its vocabulary.

use super::schedule_error::ScheduleErrorKind;
use crate::clock::{Aim, Clock, saturating_add};
use std::fmt;
use std::time::{Duration, Instant, SystemTime};

/// Decides when a repeating task runs next.
///
/// [`FixedRate`](crate::FixedRate), [`FixedDelay`](crate::FixedDelay) and `Cron` implement it, and
/// so can your own types:
///
/// ```
/// use shardwheel::{Due, Engine, Trigger, TriggerContext};
/// use std::time::Duration;
///
/// /// Runs after each of some pauses, and then ends.
/// struct Pauses(std::vec::IntoIter<Duration>);
///
/// impl Trigger for Pauses {
///     fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
///         self.0.next().map(|pause| context.after(pause))
///     }
/// }
///
/// let engine = Engine::new()?;
/// let pauses = Pauses(Vec::from([1, 2, 4].map(Duration::from_millis)).into_iter());
/// engine.schedule_repeating(pauses, |_| println!("knock"))?.join()?;
/// assert_eq!(engine.stats().completed, 3);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Trigger: Send + 'static {
    /// The next run, or `None` to end the task. Called once when the task is scheduled, and then at
    /// the end of each run. A panic here ends the task, and `join` reports it.
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due>;

    /// Checked once, before the first [`next`](Self::next).
    ///
    /// # Errors
    /// The reason to refuse the task.
    fn validate(&self) -> Result<(), ScheduleErrorKind> {
        Ok(())
    }

    /// Whether a run that panics ends the task. By default the task goes on.
    fn stops_on_panic(&self) -> bool {
        false
    }

    /// Whether each run is wrapped in [`unpinned`](crate::unpinned), at two system calls a run.
    fn runs_unpinned(&self) -> bool {
        false
    }

    /// Ends the task at its first panic, which [`join`](crate::Timer::join) then reports.
    ///
    /// ```
    /// use shardwheel::{Engine, FixedRate, Trigger};
    /// use std::time::Duration;
    ///
    /// let engine = Engine::new()?;
    /// let rate = FixedRate::new(Duration::ZERO, Duration::from_secs(1)).stop_on_panic();
    /// let task = engine.schedule_repeating(rate, |_| panic!("corrupt state"))?;
    /// assert!(task.join().unwrap_err().is_panic());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn stop_on_panic(self) -> StopOnPanic<Self>
    where
        Self: Sized,
    {
        StopOnPanic(self)
    }
}

impl<T: Trigger + ?Sized> Trigger for Box<T> {
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        (**self).next(context)
    }

    fn validate(&self) -> Result<(), ScheduleErrorKind> {
        (**self).validate()
    }

    fn stops_on_panic(&self) -> bool {
        (**self).stops_on_panic()
    }

    fn runs_unpinned(&self) -> bool {
        (**self).runs_unpinned()
    }
}

/// Made by [`Trigger::stop_on_panic`].
#[derive(Clone, Debug)]
pub struct StopOnPanic<T>(T);

impl<T: Trigger> Trigger for StopOnPanic<T> {
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        self.0.next(context)
    }

    fn validate(&self) -> Result<(), ScheduleErrorKind> {
        self.0.validate()
    }

    fn stops_on_panic(&self) -> bool {
        true
    }

    fn runs_unpinned(&self) -> bool {
        self.0.runs_unpinned()
    }
}

/// When a run is due. A time in the past means now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Due {
    pub(crate) when: When,
    pub(crate) skipped: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum When {
    At(Instant),
    AtWall(SystemTime),
}

impl When {
    pub(crate) fn aim(self, clock: &Clock) -> Aim {
        match self {
            Self::At(instant) => clock.at(instant).into(),
            Self::AtWall(time) => clock.at_wall(time),
        }
    }
}

impl Due {
    /// At an instant of the monotonic clock.
    pub fn at(deadline: Instant) -> Self {
        Self { when: When::At(deadline), skipped: 0 }
    }

    /// When the wall clock shows `time`, however it is stepped until then.
    pub fn at_wall(time: SystemTime) -> Self {
        Self { when: When::AtWall(time), skipped: 0 }
    }

    /// Has that run's [`Tick::skipped`](crate::Tick::skipped) say `runs`.
    #[must_use]
    pub fn after_skipping(self, runs: u64) -> Self {
        Self { skipped: runs, ..self }
    }
}

/// The run that has just ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LastRun {
    /// Its deadline: the trigger's, unless a `reset` or `next_in` moved it.
    pub scheduled: Instant,
    /// When it started.
    pub started: Instant,
}

/// What a [`Trigger`] decides by. Its clocks are the engine's, so they work in virtual time.
pub struct TriggerContext<'a> {
    clock: &'a Clock,
    now: Instant,
    last_run: Option<LastRun>,
    last_wall_time: Option<SystemTime>,
}

impl TriggerContext<'_> {
    /// The present: the end of the last run, or the time of scheduling.
    pub fn now(&self) -> Instant {
        self.now
    }

    /// The present on the wall clock.
    pub fn wall_now(&self) -> SystemTime {
        self.clock.wall_now()
    }

    /// `delay` from now. Any `Duration` is valid.
    pub fn after(&self, delay: Duration) -> Due {
        Due::at(saturating_add(self.now, delay))
    }

    /// `None` before the first run.
    pub fn last_run(&self) -> Option<LastRun> {
        self.last_run
    }

    /// The last [`Due::at_wall`] that has had its run. It is ahead of [`wall_now`](Self::wall_now) if
    /// the clock has been stepped back since.
    pub fn last_wall_time(&self) -> Option<SystemTime> {
        self.last_wall_time
    }
}

impl fmt::Debug for TriggerContext<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut context = f.debug_struct("TriggerContext");
        context.field("now", &self.now).field("last_run", &self.last_run).finish_non_exhaustive()
    }
}

/// A trigger with the history that it is asked about.
#[derive(Debug)]
pub(crate) struct Plan<T> {
    pub(crate) trigger: T,
    last_run: Option<LastRun>,
    last_wall_time: Option<SystemTime>,
}

impl<T: Trigger> Plan<T> {
    pub(crate) fn new(trigger: T) -> Self {
        Self { trigger, last_run: None, last_wall_time: None }
    }

    pub(crate) fn first(&mut self, clock: &Clock) -> Result<Due, ScheduleErrorKind> {
        self.trigger.validate()?;
        self.next(clock).ok_or(ScheduleErrorKind::NeverDue)
    }

    pub(crate) fn next(&mut self, clock: &Clock) -> Option<Due> {
        let Self { last_run, last_wall_time, .. } = *self;
        self.trigger.next(&TriggerContext { clock, now: clock.now(), last_run, last_wall_time })
    }

    /// Notes that a run has started, for `when` as it was asked for or moved to.
    pub(crate) fn record(&mut self, when: When, scheduled: Instant, started: Instant) {
        self.last_run = Some(LastRun { scheduled, started });
        if let When::AtWall(time) = when {
            self.last_wall_time = Some(time);
        }
    }
}
