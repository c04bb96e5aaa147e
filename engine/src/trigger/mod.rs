//! The trait that says when a repeating task runs, and its vocabulary.

mod combinators;
mod context;
mod due;
mod fixed;
mod plan;
mod random;
mod text;
mod tick;

pub use combinators::{Jitter, StopOnPanic, Take, Until};
pub use context::{LastRun, TriggerContext};
pub use due::Due;
pub(crate) use due::{When, later};
pub(crate) use fixed::ON_TIME;
pub use fixed::{FixedDelay, FixedRate, MissedRuns};
pub(crate) use plan::Plan;
pub(crate) use tick::Request;
pub use tick::Tick;
#[cfg(feature = "jobs")]
pub(crate) use {
    context::{History, WallClock},
    plan::RunOptions,
    random::SplitMix64,
    text::Span,
    tick::RunTimes,
};

use crate::schedule_error::ScheduleErrorKind;
use std::time::{Duration, SystemTime};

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

    /// A text that says when this trigger runs, for the status of a job. The built-in triggers all
    /// have one, unless they wrap a trigger that has none.
    ///
    /// Two triggers with the same text must have the same runs: a job takes one for the other. When
    /// a job is defined again, a part `; first after …` is left out of that comparison.
    ///
    /// ```
    /// use shardwheel::{FixedRate, Trigger};
    /// use std::time::Duration;
    ///
    /// let period = Duration::from_secs(90);
    /// assert_eq!(FixedRate::new(period, period).take(3).text().unwrap(), "every 1m30s; take 3");
    /// ```
    fn text(&self) -> Option<String> {
        None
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
        StopOnPanic::new(self)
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

    /// Ends after `runs` runs, as [`TriggerContext::runs`] counts them.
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

    /// Ends when the next run would be due after `end` on the wall clock. One due at `end` still runs,
    /// and [jitter](Self::jitter) delays no run past `end`.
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

    fn text(&self) -> Option<String> {
        (**self).text()
    }
}
