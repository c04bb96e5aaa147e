//! The two triggers that every scheduler has.

use super::schedule_error::ScheduleErrorKind;
use super::trigger::{Due, LastRun, Trigger, TriggerContext};
use crate::clock::saturating_add;
use std::time::Duration;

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
    /// 45, 55, 65: one run at once, and the period counts from there.
    Delay,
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
        let Some(LastRun { scheduled, started }) = context.last_run() else {
            return Some(context.after(self.first));
        };
        let (now, next) = (context.now(), saturating_add(scheduled, self.period));
        Some(match self.missed_runs {
            MissedRuns::Skip if next < now && !self.period.is_zero() => {
                let (behind, period) = ((now - next).as_nanos(), self.period.as_nanos());
                let skipped = behind.div_ceil(period);
                let ahead = u64::try_from(skipped * period - behind).unwrap_or(u64::MAX);
                context.after(Duration::from_nanos(ahead)).after_skipping(skipped as u64)
            }
            MissedRuns::Delay if next < now => {
                Due::at(now.max(saturating_add(started, self.period)))
            }
            _ => Due::at(next),
        })
    }

    fn validate(&self) -> Result<(), ScheduleErrorKind> {
        refuse_zero(self.period)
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
}

fn refuse_zero(period: Duration) -> Result<(), ScheduleErrorKind> {
    if period.is_zero() { Err(ScheduleErrorKind::ZeroPeriod) } else { Ok(()) }
}
