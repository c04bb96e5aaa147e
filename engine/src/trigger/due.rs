//! A trigger's answer: the time that a run is scheduled for, and how long after it the run starts.

use crate::clock::saturating_add;
use std::time::{Duration, Instant, SystemTime};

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
///
/// The times that you read are those of the run's start, so they include its
/// [jitter](crate::Trigger::jitter).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Due {
    /// On the trigger's own timeline, which jitter never enters.
    pub(crate) scheduled: When,
    pub(crate) skipped: u64,
    /// The sum of the jitters that wrap the trigger.
    max_delay: Duration,
    /// How long after `scheduled` the trigger ends.
    room: Duration,
    /// A random number, which decides where in its window the run starts.
    draw: u64,
    /// False for a run that the trigger did not ask for.
    pub(crate) counts: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum When {
    At(Instant),
    AtWall(SystemTime),
}

impl When {
    fn delayed_by(self, delay: Duration) -> Self {
        match self {
            _ if delay.is_zero() => self,
            Self::At(instant) => Self::At(saturating_add(instant, delay)),
            Self::AtWall(time) => Self::AtWall(later(time, delay)),
        }
    }
}

impl Due {
    /// At an instant of the monotonic clock.
    pub fn at(deadline: Instant) -> Self {
        Self::new(When::At(deadline))
    }

    /// When the wall clock shows `time`, however it is stepped until then.
    pub fn at_wall(time: SystemTime) -> Self {
        Self::new(When::AtWall(time))
    }

    /// Has that run's [`Tick::skipped`](crate::Tick::skipped) say `runs`.
    #[must_use]
    pub fn after_skipping(self, runs: u64) -> Self {
        Self { skipped: runs, ..self }
    }

    /// `delay` later, on the same clock. Any `Duration` is valid.
    #[must_use]
    pub fn delayed_by(self, delay: Duration) -> Self {
        let room = self.room.saturating_sub(delay);
        Self { scheduled: self.scheduled.delayed_by(delay), room, ..self }
    }

    /// The instant, if this was made by [`at`](Self::at).
    /// [`TriggerContext::instant_of`](crate::TriggerContext::instant_of) reads both kinds.
    pub fn instant(self) -> Option<Instant> {
        match self.start() {
            When::At(instant) => Some(instant),
            When::AtWall(_) => None,
        }
    }

    /// The time, if this was made by [`at_wall`](Self::at_wall).
    /// [`TriggerContext::wall_time_of`](crate::TriggerContext::wall_time_of) reads both kinds.
    pub fn wall_time(self) -> Option<SystemTime> {
        match self.start() {
            When::At(_) => None,
            When::AtWall(time) => Some(time),
        }
    }

    /// What [`after_skipping`](Self::after_skipping) has set, or zero.
    pub fn skipped(self) -> u64 {
        self.skipped
    }
}

impl Due {
    fn new(scheduled: When) -> Self {
        let (max_delay, room) = (Duration::ZERO, Duration::MAX);
        Self { scheduled, skipped: 0, max_delay, room, draw: 0, counts: true }
    }

    /// When the run starts: its scheduled time, plus its jitter.
    pub(crate) fn start(self) -> When {
        self.scheduled.delayed_by(self.delay())
    }

    pub(crate) fn without_jitter(self) -> Self {
        Self { max_delay: Duration::ZERO, ..self }
    }

    pub(crate) fn uncounted(self) -> Self {
        Self { counts: false, ..self }
    }

    pub(super) fn with_jitter(self, max: Duration, draw: u64) -> Self {
        Self { max_delay: self.max_delay.saturating_add(max), draw, ..self }
    }

    /// Keeps jitter, whether it is added before or after, from delaying the run by more than `room`.
    pub(super) fn within(self, room: Duration) -> Self {
        Self { room: self.room.min(room), ..self }
    }

    /// The longest that jitter could have delayed the run.
    pub(crate) fn window(self) -> Duration {
        self.max_delay.min(self.room)
    }

    pub(crate) fn delay(self) -> Duration {
        // In whole microseconds, as the engine's deadlines are.
        let longest = u64::try_from(self.window().as_micros()).unwrap_or(u64::MAX);
        Duration::from_micros(self.draw % longest.saturating_add(1))
    }
}

/// `time + delay`, where a delay that would overflow stands for "never".
pub(crate) fn later(time: SystemTime, delay: Duration) -> SystemTime {
    const NEVER: Duration = Duration::from_nanos(u64::MAX);
    time.checked_add(delay.min(NEVER)).unwrap_or(time)
}
