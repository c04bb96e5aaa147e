//! The trait that says when a repeating task runs, and its vocabulary.

mod combinators;
mod context;
mod fixed;
mod tick;

pub use combinators::{Jitter, Take, Until};
pub use context::{LastRun, TriggerContext};

pub(crate) use fixed::ON_TIME;
pub use fixed::{FixedDelay, FixedRate, MissedRuns};
pub(crate) use tick::Request;
pub use tick::Tick;

use crate::clock::{Clock, Deadline, Skew, WallStep, saturating_add};
use crate::schedule_error::ScheduleErrorKind;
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
    ///
    /// It may also be called again with no run in between, and the new answer then replaces the old:
    ///
    /// - The wall clock was put back by over 3 hours. [`last_run`](TriggerContext::last_run) is the
    ///   same as before, and [`last_wall_time`](TriggerContext::last_wall_time) is `None`.
    /// - A paused [`Job`](crate::Job) is resumed, and the old answer has passed. `last_run` is then
    ///   the run that was left out.
    ///
    /// So count with [`TriggerContext::runs`], and not by the calls.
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

    /// Delays each run by a random time of up to `max`, so that many machines do not start at once.
    ///
    /// The delays do not add up: a fixed rate keeps its rate, and a cron expression gets one run for
    /// each match. [`Jitter::seed`] makes them repeatable.
    ///
    /// ```
    /// use shardwheel::{FixedRate, Trigger};
    /// use std::time::Duration;
    ///
    /// let minute = Duration::from_secs(60);
    /// let spread = FixedRate::new(minute, minute).jitter(Duration::from_secs(5));
    /// shardwheel::global().schedule_repeating(spread, |_| println!("checking in"))?.detach();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn jitter(self, max: Duration) -> Jitter<Self>
    where
        Self: Sized,
    {
        Jitter::new(self, max)
    }

    /// Ends after `runs` runs.
    ///
    /// ```
    /// use shardwheel::{Engine, FixedDelay, Trigger};
    /// use std::time::Duration;
    ///
    /// let engine = Engine::new()?;
    /// let thrice = FixedDelay::new(Duration::ZERO, Duration::from_millis(1)).take(3);
    /// engine.schedule_repeating(thrice, |_| println!("knock"))?.join()?;
    /// assert_eq!(engine.stats().completed, 3);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn take(self, runs: u64) -> Take<Self>
    where
        Self: Sized,
    {
        Take::new(self, runs)
    }

    /// Ends when the next run would be due after `end` on the wall clock. One due at `end` still runs.
    ///
    /// ```
    /// use shardwheel::{Engine, FixedRate, Trigger};
    /// use std::time::{Duration, UNIX_EPOCH};
    ///
    /// let engine = Engine::builder().build_virtual(UNIX_EPOCH)?;
    /// let hour = Duration::from_secs(3600);
    /// let for_a_day = FixedRate::new(hour, hour).until(UNIX_EPOCH + 24 * hour);
    /// engine.schedule_repeating(for_a_day, |_| println!("reminder"))?.detach();
    /// engine.advance(100 * hour);
    /// assert_eq!(engine.stats().completed, 24);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn until(self, end: SystemTime) -> Until<Self>
    where
        Self: Sized,
    {
        Until::new(self, end)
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

/// When a run is due: at an instant, or at a time on the wall clock. A time in the past means now.
///
/// A trigger that wraps another can read it. This one keeps the other's runs before an opening time
/// waiting until then:
///
/// ```
/// use shardwheel::{Due, ScheduleErrorKind, Trigger, TriggerContext};
/// use std::time::SystemTime;
///
/// struct NotBefore<T>(T, SystemTime);
///
/// impl<T: Trigger> Trigger for NotBefore<T> {
///     fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
///         let due = self.0.next(context)?;
///         Some(if context.wall_time_of(due) < self.1 { Due::at_wall(self.1) } else { due })
///     }
///
///     fn validate(&self) -> Result<(), ScheduleErrorKind> {
///         self.0.validate()
///     }
/// }
/// ```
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
    pub(crate) fn deadline(self, clock: &Clock) -> Deadline {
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

    /// `delay` later, on the same clock. Any `Duration` is valid.
    #[must_use]
    pub fn delayed_by(self, delay: Duration) -> Self {
        let when = match self.when {
            When::At(instant) => When::At(saturating_add(instant, delay)),
            When::AtWall(time) => When::AtWall(later(time, delay)),
        };
        Self { when, ..self }
    }

    /// The instant, if this was made by [`at`](Self::at). [`TriggerContext::instant_of`] reads both kinds.
    pub fn instant(self) -> Option<Instant> {
        match self.when {
            When::At(instant) => Some(instant),
            When::AtWall(_) => None,
        }
    }

    /// The time, if this was made by [`at_wall`](Self::at_wall). [`TriggerContext::wall_time_of`] reads
    /// both kinds.
    pub fn wall_time(self) -> Option<SystemTime> {
        match self.when {
            When::At(_) => None,
            When::AtWall(time) => Some(time),
        }
    }

    /// What [`after_skipping`](Self::after_skipping) has set, or zero.
    pub fn skipped(self) -> u64 {
        self.skipped
    }
}

/// `time + delay`, where a delay that would overflow stands for "never".
fn later(time: SystemTime, delay: Duration) -> SystemTime {
    const NEVER: Duration = Duration::from_nanos(u64::MAX);
    time.checked_add(delay.min(NEVER)).unwrap_or(time)
}

/// A trigger with the history that it is asked about.
#[derive(Debug)]
pub(crate) struct Plan<T> {
    pub(crate) trigger: T,
    runs: u64,
    last_run: Option<LastRun>,
    last_wall_time: Option<SystemTime>,
    /// How the clocks stood when the trigger last chose a time on the wall clock.
    chosen_under: Option<Skew>,
}

impl<T: Trigger> Plan<T> {
    pub(crate) fn new(trigger: T) -> Self {
        Self { trigger, runs: 0, last_run: None, last_wall_time: None, chosen_under: None }
    }

    pub(crate) fn first(&mut self, clock: &Clock) -> Result<Due, ScheduleErrorKind> {
        self.trigger.validate()?;
        self.next(clock).ok_or(ScheduleErrorKind::NeverDue)
    }

    pub(crate) fn next(&mut self, clock: &Clock) -> Option<Due> {
        if self.is_outdated(clock) {
            self.last_wall_time = None;
        }
        let context = self.context(clock);
        let due = self.trigger.next(&context);
        self.chosen_under = due.and_then(Due::wall_time).map(|_| clock.read().skew());
        due
    }

    /// Whether the trigger's last answer went by a wall clock that has been corrected since.
    pub(crate) fn is_outdated(&self, clock: &Clock) -> bool {
        self.chosen_under
            .is_some_and(|then| clock.read().skew().step_since(then) == WallStep::Correction)
    }

    pub(crate) fn context<'a>(&self, clock: &'a Clock) -> TriggerContext<'a> {
        let Self { runs, last_run, last_wall_time, .. } = *self;
        let (now, wall_lag) = (clock.now(), Duration::ZERO);
        TriggerContext { clock, now, wall_lag, runs, last_run, last_wall_time }
    }

    /// Notes that a run has started, for `when` as it was asked for or moved to.
    pub(crate) fn record(&mut self, when: When, scheduled: Instant, started: Instant) {
        self.runs += 1;
        self.pass(when, scheduled, started);
    }

    /// Moves on past the run for `when`, without counting it.
    pub(crate) fn pass(&mut self, when: When, scheduled: Instant, started: Instant) {
        self.last_run = Some(LastRun { scheduled, started });
        if let When::AtWall(time) = when {
            self.last_wall_time = Some(time);
        }
    }
}
