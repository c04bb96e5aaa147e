//! The two triggers that every scheduler has.

use super::text::Span;
use super::{Due, LastRun, Trigger, TriggerContext};
use crate::clock::saturating_add;
use crate::schedule_error::ScheduleErrorKind;
use std::time::{Duration, Instant};

/// A run that starts at most this late is on time, so that a timer's own lateness never adds up.
pub(crate) const ON_TIME: Duration = Duration::from_millis(5);

/// What a fixed rate does about deadlines that passed while a run was still going.
///
/// With a period of 10 ms, if the run due at 10 ends at 45, the next ones start at:
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MissedRuns {
    /// 45, 45, 45, 50, 60: every run happens, as in Java.
    #[default]
    Burst,
    /// 50, 60: the missed runs are left out, and [`Tick::skipped`](crate::Tick::skipped) counts them.
    Skip,
    /// 45, 55, 65: one run at once, and the period counts from there. It also does after a run
    /// that started over 5 ms late for any other reason.
    Delay,
}

/// The next run of a fixed rate.
pub(crate) struct NextRun {
    pub(crate) deadline: Instant,
    skipped: u64,
}

impl MissedRuns {
    /// The run that follows one that has ended `now`.
    pub(crate) fn next(self, last: LastRun, period: Duration, now: Instant) -> NextRun {
        let LastRun { scheduled, started } = last;
        let next = saturating_add(scheduled, period);
        match self {
            Self::Skip if next < now && !period.is_zero() => {
                let (behind, period) = ((now - next).as_nanos(), period.as_nanos());
                let skipped = behind.div_ceil(period);
                let ahead = u64::try_from(skipped * period - behind).unwrap_or(u64::MAX);
                let deadline = saturating_add(now, Duration::from_nanos(ahead));
                NextRun { deadline, skipped: skipped as u64 }
            }
            Self::Delay if next < now || started.saturating_duration_since(scheduled) > ON_TIME => {
                NextRun { deadline: now.max(saturating_add(started, period)), skipped: 0 }
            }
            _ => NextRun { deadline: next, skipped: 0 },
        }
    }
}

/// A run every period, counted from the first deadline, so that lateness does not add up.
///
/// ```
/// use shardwheel::{Engine, FixedRate, MissedRuns};
/// use std::time::Duration;
///
/// let engine = Engine::new()?;
/// let frames = FixedRate::new(Duration::ZERO, Duration::from_millis(16));
/// let frames = frames.missed_runs(MissedRuns::Skip);
/// engine.schedule_repeating(frames, |tick| println!("dropped {}", tick.skipped()))?.detach();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FixedRate {
    first: Duration,
    period: Duration,
    missed_runs: MissedRuns,
}

impl FixedRate {
    /// The first run is `first` after the task is scheduled.
    pub fn new(first: Duration, period: Duration) -> Self {
        Self { first, period, missed_runs: MissedRuns::default() }
    }

    /// Sets what happens after an overrun. The default is [`MissedRuns::Burst`].
    #[must_use]
    pub fn missed_runs(self, missed_runs: MissedRuns) -> Self {
        Self { missed_runs, ..self }
    }

    /// The time between two deadlines.
    pub fn period(&self) -> Duration {
        self.period
    }
}

impl Trigger for FixedRate {
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        let Some(last) = context.last_run() else { return Some(context.after(self.first)) };
        let next = self.missed_runs.next(last, self.period, context.now());
        Some(Due::at(next.deadline).after_skipping(next.skipped))
    }

    fn validate(&self) -> Result<(), ScheduleErrorKind> {
        refuse_zero(self.period)
    }

    fn text(&self) -> Option<String> {
        let missed_runs = match self.missed_runs {
            MissedRuns::Burst => "",
            MissedRuns::Skip => "; skip missed runs",
            MissedRuns::Delay => "; delay missed runs",
        };
        Some(text("every", self.period, self.first) + missed_runs)
    }
}

/// A pause between the end of one run and the start of the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FixedDelay {
    first: Duration,
    delay: Duration,
}

impl FixedDelay {
    /// The first run is `first` after the task is scheduled.
    pub fn new(first: Duration, delay: Duration) -> Self {
        Self { first, delay }
    }
}

impl Trigger for FixedDelay {
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        Some(context.after(context.last_run().map_or(self.first, |_| self.delay)))
    }

    fn validate(&self) -> Result<(), ScheduleErrorKind> {
        refuse_zero(self.delay)
    }

    fn text(&self) -> Option<String> {
        Some(text("fixed delay", self.delay, self.first))
    }
}

fn text(kind: &str, period: Duration, first: Duration) -> String {
    let text = format!("{kind} {}", Span(period));
    if first == period { text } else { format!("{text}; first after {}", Span(first)) }
}

fn refuse_zero(period: Duration) -> Result<(), ScheduleErrorKind> {
    if period.is_zero() { Err(ScheduleErrorKind::ZeroPeriod) } else { Ok(()) }
}
