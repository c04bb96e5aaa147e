use super::calendar::Calendar;
use super::error::{Cause, CronError, MAX_BYTES};
use super::{dialect, zoned};
use crate::{
    Due, ScheduleError, ScheduleErrorKind, Scheduler, Tick, Ticks, Timer, Trigger, TriggerContext,
};
use jiff::tz::TimeZone;
use jiff::{RoundMode, Timestamp, TimestampRound, Unit};
use std::str::FromStr;
use std::sync::Arc;
use std::time::SystemTime;
use std::{env, fmt};

/// A cron expression in a time zone.
///
/// Six fields are Spring's dialect: `second minute hour day-of-month month day-of-week`, with `?`,
/// `L`, `L-n`, `nW`, `LW`, `dL` and `d#n`, and both day fields must match. Five fields mean what they
/// do in a crontab. `@daily` and its kin work too. Names may be in any case.
///
/// When the clocks change, a job with no `*` or `/` in its three time fields runs exactly once: at the
/// end of a gap, or on the first pass of a repeated hour. Other jobs follow the clock.
///
/// ```
/// use shardwheel::Cron;
/// use std::time::{Duration, UNIX_EPOCH};
///
/// let cron = Cron::parse("0 30 9 * * MON-FRI")?.in_zone("UTC")?;
/// let half_past_nine = UNIX_EPOCH + Duration::from_secs(9 * 3600 + 1800); // A Thursday.
/// assert_eq!(cron.next_after(UNIX_EPOCH), Some(half_past_nine));
/// # Ok::<(), shardwheel::CronError>(())
/// ```
#[derive(Clone)]
pub struct Cron {
    text: Arc<str>,
    calendar: Arc<Calendar>,
    is_fixed_time: bool,
    /// `None` if it is the system's, and `TZ` names one that is not known.
    zone: Option<TimeZone>,
}

impl Cron {
    /// Reads an expression, in the system's time zone.
    ///
    /// # Errors
    /// Names the field and the cause. Input over 1,024 bytes is refused unread.
    pub fn parse(expression: &str) -> Result<Self, CronError> {
        let parsed = dialect::parse(within_limit(expression)?).map_err(CronError)?;
        Ok(Self {
            text: expression.split_whitespace().collect::<Vec<_>>().join(" ").into(),
            is_fixed_time: parsed.is_fixed_time,
            calendar: Arc::new(Calendar::new(parsed)),
            zone: system_zone(),
        })
    }

    /// Moves the expression to a zone of the tz database, such as `Europe/Berlin`.
    ///
    /// # Errors
    /// If the system does not know the zone.
    pub fn in_zone(self, name: &str) -> Result<Self, CronError> {
        let name = within_limit(name)?.trim();
        let zone = TimeZone::get(name).ok().filter(|zone| !zone.is_unknown());
        let zone = zone.ok_or_else(|| CronError(Cause::UnknownZone(name.into())))?;
        Ok(Self { zone: Some(zone), ..self })
    }

    /// The first run after `time`. `None` if there is none before the year 5000, or if the zone is
    /// the system's and `TZ` names one that is not known.
    pub fn next_after(&self, time: SystemTime) -> Option<SystemTime> {
        let whole_second = TimestampRound::new().smallest(Unit::Second).mode(RoundMode::Floor);
        let start = Timestamp::try_from(time).ok()?.round(whole_second).ok()?;
        let next =
            if self.is_fixed_time { zoned::next_fixed_time } else { zoned::next_on_the_clock };
        next(&self.calendar, self.zone.as_ref()?, start)?.try_into().ok()
    }
}

/// With no zone set at all, a system is on UTC. A mistyped one must not pass for that.
fn system_zone() -> Option<TimeZone> {
    Some(TimeZone::system()).filter(|zone| !zone.is_unknown() || env::var_os("TZ").is_none())
}

fn within_limit(text: &str) -> Result<&str, CronError> {
    if text.len() > MAX_BYTES { Err(CronError(Cause::TooLong(text.len()))) } else { Ok(text) }
}

impl Trigger for Cron {
    /// Counts from now, so nothing is replayed after an overrun or a jump. But never from before the
    /// last run, so nothing repeats after the clock is stepped back.
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        let now = context.wall_now();
        self.next_after(context.last_wall_time().map_or(now, |last| last.max(now)))
            .map(Due::at_wall)
    }

    fn validate(&self) -> Result<(), ScheduleErrorKind> {
        self.zone.as_ref().map(drop).ok_or(ScheduleErrorKind::UnknownZone)
    }

    /// Cron jobs often start threads and processes, which would inherit the pin.
    fn runs_unpinned(&self) -> bool {
        true
    }
}

impl Scheduler {
    /// Runs `task` at each match of `cron`, by the wall clock and [`unpinned`](crate::unpinned).
    ///
    /// Runs never overlap: after an overrun the job goes on at the next match. After a suspend or a
    /// forward step of the clock it runs once, within 10 s. After a backward step it neither runs
    /// early nor repeats. Also refused if the expression can never match.
    ///
    /// ```
    /// let nightly = shardwheel::Cron::parse("0 0 2 * * *")?.in_zone("UTC")?;
    /// shardwheel::global().schedule_cron(nightly, |_| println!("backing up"))?.detach();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn schedule_cron<F>(&self, cron: Cron, task: F) -> Result<Timer<()>, ScheduleError<F>>
    where
        F: FnMut(&Tick) + Send + 'static,
    {
        self.schedule_repeating(cron, task)
    }

    /// The matches of `cron` as ticks to await, for an async job on your own runtime.
    ///
    /// ```no_run
    /// # async fn send_report() {}
    /// # async fn job() -> Result<(), Box<dyn std::error::Error>> {
    /// let mut ticks = shardwheel::global().cron_ticks("@hourly".parse()?)?;
    /// while ticks.tick().await.is_some() {
    ///     send_report().await;
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If the expression can never match.
    pub fn cron_ticks(&self, cron: Cron) -> Result<Ticks<Cron>, ScheduleError<Cron>> {
        self.ticks(cron)
    }
}

impl FromStr for Cron {
    type Err = CronError;

    fn from_str(expression: &str) -> Result<Self, CronError> {
        Self::parse(expression)
    }
}

/// The expression as it was written, with single spaces, and without the zone.
impl fmt::Display for Cron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Debug for Cron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cron")
            .field(&self.text)
            .field(&self.zone.as_ref().and_then(TimeZone::iana_name))
            .finish()
    }
}
