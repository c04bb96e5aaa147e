//! What a trigger is told when it is asked for the next run.

use super::due::{Due, When, later};
use super::tick::RunTimes;
use crate::clock::{Clock, saturating_add};
use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

/// The run that has just ended, as it would have been without [jitter](super::Trigger::jitter).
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
    pub(super) now: Instant,
    pub(super) wall_clock: WallClock<'a>,
    pub(super) history: History,
    pub(super) notes: &'a Notes,
}

#[derive(Clone, Copy)]
pub(crate) enum WallClock<'a> {
    Of(&'a Clock),
    /// A reading of a clock that is not the engine's.
    #[cfg(feature = "jobs")]
    At(SystemTime),
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct History {
    pub(crate) runs: u64,
    pub(crate) last_run: Option<LastRun>,
    pub(crate) last_wall_time: Option<SystemTime>,
    /// How far [`TriggerContext::wall_now`] is kept behind the clock.
    pub(crate) wall_lag: Duration,
    /// The history is made up, and the answer will not be acted on.
    pub(crate) is_probe: bool,
}

/// What triggers have said through the context. A wrapper cannot ask the trigger inside it without
/// handing that context on, so it cannot lose these.
///
/// The flags are atomic only so that a context is `Sync`. Their owner reads them after the call.
#[derive(Debug, Default)]
pub(super) struct Notes {
    pub(super) stops_on_panic: AtomicBool,
    pub(super) is_unpinned: AtomicBool,
    pub(super) has_expired: AtomicBool,
    pub(super) follows_the_clock: AtomicBool,
    /// Of the outermost `until`.
    pub(super) end: OnceLock<SystemTime>,
}

impl TriggerContext<'_> {
    /// The present: the end of the last run, or the time of scheduling.
    pub fn now(&self) -> Instant {
        self.now
    }

    /// The present on the wall clock. After a run that [jitter](super::Trigger::jitter) has delayed
    /// it is that much behind, so that no time on that clock is lost to the wait.
    pub fn wall_now(&self) -> SystemTime {
        earlier(self.read_wall_clock(), self.history.wall_lag)
    }

    /// `delay` from now. Any `Duration` is valid.
    pub fn after(&self, delay: Duration) -> Due {
        Due::at(saturating_add(self.now, delay))
    }

    /// How many of the trigger's runs have started. Retries do not count, and neither do the runs that
    /// [`Tick::next_in`](crate::Tick::next_in) and [`Job::run_now`](crate::Job::run_now) add.
    pub fn runs(&self) -> u64 {
        self.history.runs
    }

    /// `None` before the first run.
    pub fn last_run(&self) -> Option<LastRun> {
        self.history.last_run
    }

    /// The last [`Due::at_wall`] that has had its run. It is ahead of [`wall_now`](Self::wall_now) if
    /// the clock has been stepped back since, and `None` after a step back of over 3 hours.
    pub fn last_wall_time(&self) -> Option<SystemTime> {
        self.history.last_wall_time
    }

    /// The instant of `due`, provided that nobody steps the wall clock until then.
    pub fn instant_of(&self, due: Due) -> Instant {
        match due.start() {
            When::At(instant) => instant,
            When::AtWall(time) => match time.duration_since(self.read_wall_clock()) {
                Ok(ahead) => saturating_add(self.now, ahead),
                Err(behind) => {
                    // On Windows no instant lies before the boot.
                    let earliest = || crate::clock::Moment::ZERO.instant();
                    self.now.checked_sub(behind.duration()).unwrap_or_else(earliest)
                }
            },
        }
    }

    /// The time of `due` on the wall clock, provided that nobody steps that clock until then.
    pub fn wall_time_of(&self, due: Due) -> SystemTime {
        match due.start() {
            When::At(instant) if instant < self.now => {
                earlier(self.read_wall_clock(), self.now - instant)
            }
            When::At(instant) => later(self.read_wall_clock(), instant - self.now),
            When::AtWall(time) => time,
        }
    }

    /// The context for a wrapped trigger whose answer `asked` you [delayed](Due::delayed_by) by `delay`.
    ///
    /// If the last run was for that answer, the result shows it as the wrapped trigger asked for it,
    /// so that your delays do not add up. For an answer on the wall clock, it also keeps that clock
    /// behind by `delay`, so that no match is lost to the wait. Otherwise the result is `None`.
    pub fn without_delay(&self, asked: Due, delay: Duration) -> Option<Self> {
        let mut last_run = self.history.last_run?;
        let mut history = self.history;
        match (asked.scheduled, asked.delayed_by(delay).scheduled) {
            (When::At(asked), When::At(delayed)) if last_run.scheduled == delayed => {
                last_run.scheduled = asked;
            }
            (When::AtWall(asked), When::AtWall(delayed))
                if history.last_wall_time == Some(delayed) =>
            {
                last_run.scheduled = last_run.scheduled.checked_sub(delay)?;
                history.last_wall_time = Some(asked);
                history.wall_lag = history.wall_lag.saturating_add(delay);
            }
            _ => return None,
        }
        Some(Self { history: History { last_run: Some(last_run), ..history }, ..*self })
    }

    /// From now on, a run that panics ends the task, whatever wraps the trigger that calls this.
    pub fn stop_on_panic(&self) {
        self.notes.stops_on_panic.store(true, Relaxed);
    }

    /// From now on, each run is inside [`unpinned`](crate::unpinned), whatever wraps the trigger that
    /// calls this.
    pub fn run_unpinned(&self) {
        self.notes.is_unpinned.store(true, Relaxed);
    }

    /// Says that the trigger has no next run because its time is over, which is nobody's mistake.
    pub(crate) fn expire(&self) {
        self.notes.has_expired.store(true, Relaxed);
    }

    /// Says that no run is due after `end`.
    pub(super) fn end_at(&self, end: SystemTime) {
        self.notes.end.get_or_init(|| end);
    }

    /// Says that the trigger is to be asked anew after a step back of a minute, and not only of hours.
    #[cfg(any(feature = "cron", feature = "jobs"))]
    pub(crate) fn follow_the_clock(&self) {
        self.notes.follows_the_clock.store(true, Relaxed);
    }

    /// The times of the first attempt at `due`, if it starts now.
    pub(crate) fn times_of(&self, due: Due) -> RunTimes {
        RunTimes {
            deadline: self.instant_of(due),
            started: self.now,
            scheduled_wall: self.wall_time_of(due.without_jitter()),
            skipped: due.skipped,
            attempt: 1,
        }
    }

    fn read_wall_clock(&self) -> SystemTime {
        match self.wall_clock {
            WallClock::Of(clock) => clock.wall_now(),
            #[cfg(feature = "jobs")]
            WallClock::At(time) => time,
        }
    }
}

fn earlier(time: SystemTime, lag: Duration) -> SystemTime {
    time.checked_sub(lag).unwrap_or(UNIX_EPOCH)
}

impl fmt::Debug for TriggerContext<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut context = f.debug_struct("TriggerContext");
        context.field("now", &self.now).field("runs", &self.runs());
        context.field("last_run", &self.last_run()).finish_non_exhaustive()
    }
}
