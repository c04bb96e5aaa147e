//! A trigger, and the history that it is asked about.

use super::context::{History, Notes, WallClock};
use super::{Due, LastRun, Trigger, TriggerContext, When};
use crate::clock::{Clock, Skew};
use crate::schedule_error::ScheduleErrorKind;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// After a longer step back, the clock is taken to have been wrong. The limit is cronie's.
const LONGEST_WAIT_FOR_THE_CLOCK: Duration = Duration::from_secs(3 * 3_600);

#[derive(Debug)]
pub(crate) struct Plan<T> {
    pub(crate) trigger: T,
    history: History,
    notes: Notes,
    /// How the clocks stood when the trigger last chose a time on the wall clock.
    chosen_under: Option<Skew>,
}

/// What a trigger asks of its runs, besides their times.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RunOptions {
    pub(crate) stops_on_panic: bool,
    pub(crate) is_unpinned: bool,
}

impl<T: Trigger> Plan<T> {
    pub(crate) fn new(trigger: T) -> Self {
        Self { trigger, history: History::default(), notes: Notes::default(), chosen_under: None }
    }

    pub(crate) fn first(&mut self, clock: &Clock) -> Result<Due, ScheduleErrorKind> {
        self.trigger.validate()?;
        self.next(clock).ok_or(ScheduleErrorKind::NeverDue)
    }

    /// As [`first`](Self::first), but `None` for a trigger whose runs all lie in the past.
    #[cfg(feature = "jobs")]
    pub(crate) fn first_unless_expired(
        &mut self,
        clock: &Clock,
    ) -> Result<Option<Due>, ScheduleErrorKind> {
        match self.first(clock) {
            Err(ScheduleErrorKind::NeverDue) if self.notes.has_expired.load(Relaxed) => Ok(None),
            first => first.map(Some),
        }
    }

    pub(crate) fn next(&mut self, clock: &Clock) -> Option<Due> {
        if self.is_outdated(clock) {
            self.history.last_wall_time = None;
        }
        let due = self.next_after(self.history, clock.now(), WallClock::Of(clock));
        self.chosen_under = due.and_then(Due::wall_time).map(|_| clock.read().skew());
        due
    }

    /// Asks about a history and a present that are kept elsewhere.
    pub(crate) fn next_after(
        &mut self,
        history: History,
        now: Instant,
        wall_clock: WallClock<'_>,
    ) -> Option<Due> {
        self.trigger.next(&TriggerContext { now, wall_clock, history, notes: &self.notes })
    }

    pub(crate) fn options(&self) -> RunOptions {
        let notes = &self.notes;
        RunOptions {
            stops_on_panic: notes.stops_on_panic.load(Relaxed),
            is_unpinned: notes.is_unpinned.load(Relaxed),
        }
    }

    /// Whether the trigger's last answer went by a wall clock that has been corrected since.
    pub(crate) fn is_outdated(&self, clock: &Clock) -> bool {
        let put_back_since = |then| clock.read().skew().put_back_since(then);
        self.chosen_under.is_some_and(|then| put_back_since(then) > self.tolerated_step())
    }

    /// How far the wall clock may be put back before that counts as a correction.
    pub(crate) fn tolerated_step(&self) -> Duration {
        match self.notes.follows_the_clock.load(Relaxed) {
            true => Skew::LEAST_CORRECTION,
            false => LONGEST_WAIT_FOR_THE_CLOCK,
        }
    }

    /// The time after which the trigger has no run, if it has said so.
    #[cfg(feature = "jobs")]
    pub(crate) fn end(&self) -> Option<std::time::SystemTime> {
        self.notes.end.get().copied()
    }

    pub(crate) fn context<'a>(&'a self, clock: &'a Clock) -> TriggerContext<'a> {
        let (now, wall_clock) = (clock.now(), WallClock::Of(clock));
        TriggerContext { now, wall_clock, history: self.history, notes: &self.notes }
    }

    /// Notes that the run for `due` has started. `deadline` is the instant of its start, with jitter.
    pub(crate) fn record(&mut self, due: Due, deadline: Instant, started: Instant) {
        self.history.runs += u64::from(due.counts);
        let scheduled = deadline.checked_sub(due.delay()).unwrap_or(deadline);
        // A wait for the run before counts as jitter too, since that run's jitter may have caused it.
        let jitter = started.saturating_duration_since(scheduled).min(due.window());
        let run = LastRun { scheduled, started: started - jitter };
        (self.history.last_run, self.history.wall_lag) = (Some(run), Duration::ZERO);
        if let When::AtWall(time) = due.scheduled {
            (self.history.last_wall_time, self.history.wall_lag) = (Some(time), jitter);
        }
    }
}
