//! What a trigger is told when it is asked for the next run.

use super::{Due, When, later};
use crate::clock::{Clock, saturating_add};
use std::fmt;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

/// The run that has just ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LastRun {
    /// Its deadline: the trigger's, unless a `reset` or `next_in` moved it.
    pub scheduled: Instant,
    /// When it started.
    pub started: Instant,
}

/// What a [`Trigger`](super::Trigger) decides by. Its clocks are the engine's, so they work in virtual time.
#[derive(Clone, Copy)]
pub struct TriggerContext<'a> {
    pub(super) clock: &'a Clock,
    pub(super) now: Instant,
    /// How far [`wall_now`](Self::wall_now) is kept behind the clock.
    pub(super) wall_lag: Duration,
    pub(super) runs: u64,
    pub(super) last_run: Option<LastRun>,
    pub(super) last_wall_time: Option<SystemTime>,
}

impl TriggerContext<'_> {
    /// The present: the end of the last run, or the time of scheduling.
    pub fn now(&self) -> Instant {
        self.now
    }

    /// The present on the wall clock.
    pub fn wall_now(&self) -> SystemTime {
        earlier(self.clock.wall_now(), self.wall_lag)
    }

    /// `delay` from now. Any `Duration` is valid.
    pub fn after(&self, delay: Duration) -> Due {
        Due::at(saturating_add(self.now, delay))
    }

    /// How many runs have started. Those added by [`Job::run_now`](crate::Job::run_now) do not count.
    pub fn runs(&self) -> u64 {
        self.runs
    }

    /// `None` before the first run.
    pub fn last_run(&self) -> Option<LastRun> {
        self.last_run
    }

    /// The last [`Due::at_wall`] that has had its run. It is ahead of [`wall_now`](Self::wall_now) if
    /// the clock has been stepped back since, and `None` after a step back of over 3 hours.
    pub fn last_wall_time(&self) -> Option<SystemTime> {
        self.last_wall_time
    }

    /// The instant of `due`, provided that nobody steps the wall clock until then.
    pub fn instant_of(&self, due: Due) -> Instant {
        match due.when {
            When::At(instant) => instant,
            When::AtWall(time) => match time.duration_since(self.wall_now()) {
                Ok(ahead) => saturating_add(self.now, ahead),
                Err(behind) => self.now.checked_sub(behind.duration()).unwrap_or(self.now),
            },
        }
    }

    /// The time of `due` on the wall clock, provided that nobody steps that clock until then.
    pub fn wall_time_of(&self, due: Due) -> SystemTime {
        match due.when {
            When::At(instant) if instant < self.now => earlier(self.wall_now(), self.now - instant),
            When::At(instant) => later(self.wall_now(), instant - self.now),
            When::AtWall(time) => time,
        }
    }

    /// The context for a wrapped trigger whose answer `asked` you [delayed](Due::delayed_by) by `delay`.
    ///
    /// If the last run was for that answer, the result shows it as the wrapped trigger asked for it,
    /// so that your delays do not add up. For an answer on the wall clock, it also keeps that clock
    /// behind by `delay`, so that no match is lost to the wait. Otherwise the result is `None`.
    pub fn without_delay(&self, asked: Due, delay: Duration) -> Option<Self> {
        let mut last_run = self.last_run?;
        let mut context = *self;
        match (asked.when, asked.delayed_by(delay).when) {
            (When::At(asked), When::At(delayed)) if last_run.scheduled == delayed => {
                last_run.scheduled = asked;
            }
            (When::AtWall(asked), When::AtWall(delayed))
                if self.last_wall_time == Some(delayed) =>
            {
                last_run.scheduled = last_run.scheduled.checked_sub(delay)?;
                context.last_wall_time = Some(asked);
                context.wall_lag = self.wall_lag.saturating_add(delay);
            }
            _ => return None,
        }
        Some(Self { last_run: Some(last_run), ..context })
    }
}

fn earlier(time: SystemTime, lag: Duration) -> SystemTime {
    time.checked_sub(lag).unwrap_or(UNIX_EPOCH)
}

impl fmt::Debug for TriggerContext<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut context = f.debug_struct("TriggerContext");
        context.field("now", &self.now).field("runs", &self.runs);
        context.field("last_run", &self.last_run).finish_non_exhaustive()
    }
}
