use super::calendar::Calendar;
use super::dialect::Dialect;
use super::error::{CronError, Problem};
use super::expression::Expression;
use super::text::{self, Body, DIALECT_PREFIX, Text, ZONE_PREFIX};
use super::zone::Zone;
use super::zoned;
use crate::{
    Due, FixedRate, MissedRuns, ScheduleError, ScheduleErrorKind, Scheduler, Tick, Ticks, Timer,
    Trigger, TriggerContext,
};
use jiff::tz::TimeZone;
use jiff::{RoundMode, Timestamp, TimestampRound, Unit};
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

/// A cron expression in a time zone.
///
/// Five fields are `minute hour day-of-month month day-of-week`, as in a crontab or Kubernetes.
/// Spring and Quartz put a second in front, and Quartz allows a year at the end. Macros such as
/// `@daily` and `@every 1h30m` work too, and `CRON_TZ=Asia/Tokyo` in front sets the zone.
///
/// When the clocks change, a job at a fixed time runs exactly once: at the end of a gap, or on the
/// first pass of a repeated hour. A job such as `*/15 * * * *` follows the clock.
///
/// ```
/// use shardwheel::Cron;
/// use std::time::{Duration, UNIX_EPOCH};
///
/// let cron = Cron::parse("0 30 9 * * MON-FRI")?.in_zone("UTC")?;
/// let half_past_nine = UNIX_EPOCH + Duration::from_secs(9 * 3600 + 1800); // A Thursday.
/// assert_eq!(cron.next_after(UNIX_EPOCH), Some(half_past_nine));
/// assert_eq!(cron.to_string(), "CRON_TZ=UTC 0 30 9 * * MON-FRI");
/// # Ok::<(), shardwheel::CronError>(())
/// ```
#[derive(Clone)]
pub struct Cron {
    /// Without the prefixes.
    text: Arc<str>,
    /// Set only if `text` needs it to keep its meaning.
    dialect: Option<Dialect>,
    runs: Runs,
    zone: Zone,
    /// Keeps a scheduled job alive while its zone cannot be read, as in the middle of an update.
    last_rules: Option<TimeZone>,
}

#[derive(Clone)]
enum Runs {
    AtFixedTimes(Arc<Calendar>),
    OnTheClock(Arc<Calendar>),
    Every(Duration),
}

impl From<Expression> for Runs {
    fn from(expression: Expression) -> Self {
        let runs = if expression.follows_clock { Self::OnTheClock } else { Self::AtFixedTimes };
        runs(Arc::new(Calendar::new(&expression)))
    }
}

impl Cron {
    /// Reads an expression of any [`Dialect`]. It is in the system's time zone, unless it names one.
    ///
    /// ```
    /// use shardwheel::Cron;
    ///
    /// assert!(Cron::parse("CRON_TZ=Asia/Tokyo 0 6 * * 1-5").is_ok());
    /// assert!(Cron::parse("0 0 12 ? * MON-FRI").is_ok());
    /// // Tuesday to Saturday in Spring, but Monday to Friday in Quartz.
    /// assert!(Cron::parse("0 0 12 ? * 2-6").is_err());
    /// ```
    ///
    /// # Errors
    /// If no dialect accepts the expression, or if two accept it and mean different days. Then use
    /// [`parse_as`](Self::parse_as). An expression over 1,024 bytes is refused unread.
    pub fn parse(expression: &str) -> Result<Self, CronError> {
        Self::read(expression, None).map_err(CronError)
    }

    /// Reads an expression as the system that it was written for does.
    ///
    /// A text that names its own dialect, with `CRON_DIALECT=` in front, keeps that one.
    ///
    /// ```
    /// use shardwheel::{Cron, Dialect};
    ///
    /// let monday_to_friday = Cron::parse_as("0 0 12 ? * 2-6", Dialect::Quartz)?;
    /// assert_eq!(monday_to_friday.to_string(), "CRON_DIALECT=Quartz 0 0 12 ? * 2-6");
    /// # Ok::<(), shardwheel::CronError>(())
    /// ```
    ///
    /// # Errors
    /// If the expression is not valid in `dialect`, or is over 1,024 bytes long.
    pub fn parse_as(expression: &str, dialect: Dialect) -> Result<Self, CronError> {
        Self::read(expression, Some(dialect)).map_err(CronError)
    }

    fn read(text: &str, dialect: Option<Dialect>) -> Result<Self, Problem> {
        let text = Text::split(text)?;
        let (runs, dialect) = match (text.body()?, text.dialect.or(dialect)) {
            (Body::Every(period), _) => (Runs::Every(period), None),
            (Body::Macro(fields), _) | (Body::Fields(fields), None) => {
                (Expression::infer(fields)?.into(), None)
            }
            (Body::Fields(fields), Some(dialect)) => {
                let expression = Expression::read(fields, dialect)?;
                let is_plain = Expression::infer(fields).is_ok_and(|plain| plain == expression);
                (expression.into(), (!is_plain).then_some(dialect))
            }
        };
        let zone = text.zone.unwrap_or(Zone::System);
        Ok(Self { text: text.words.join(" ").into(), dialect, runs, zone, last_rules: None })
    }

    /// Moves the expression to a zone of the tz database, such as `Europe/Berlin`, or to a fixed
    /// offset. `+08:00` and `GMT+8` are both eight hours east of Greenwich, as in Java.
    ///
    /// ```
    /// let cron = shardwheel::Cron::parse("@daily")?.in_zone("GMT+8")?;
    /// assert_eq!(cron.to_string(), "CRON_TZ=+08:00 @daily");
    /// # Ok::<(), shardwheel::CronError>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such zone.
    pub fn in_zone(self, name: &str) -> Result<Self, CronError> {
        let zone = text::within_limit(name).map(text::trim).and_then(Zone::from_id);
        Ok(Self { zone: zone.map_err(CronError)?, last_rules: None, ..self })
    }

    /// The first run after `time`. For `@every`, that is one period later.
    ///
    /// `None` if there is none before the year 5000, or if the zone is the system's and cannot be read.
    pub fn next_after(&self, time: SystemTime) -> Option<SystemTime> {
        self.next_by_rules(self.zone.rules().as_ref(), time)
    }

    fn next_by_rules(&self, rules: Option<&TimeZone>, time: SystemTime) -> Option<SystemTime> {
        let whole_second = TimestampRound::new().smallest(Unit::Second).mode(RoundMode::Floor);
        let start = Timestamp::try_from(time).ok()?.round(whole_second).ok()?;
        let next = match &self.runs {
            Runs::AtFixedTimes(calendar) => zoned::next_fixed_time(calendar, rules?, start),
            Runs::OnTheClock(calendar) => zoned::next_on_the_clock(calendar, rules?, start),
            Runs::Every(period) => return time.checked_add(*period),
        };
        next?.try_into().ok()
    }
}

impl Trigger for Cron {
    /// Counts from now, so nothing is replayed after an overrun or a jump. But never from before the
    /// last run, so nothing repeats after a step back that is not taken for a correction.
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        context.run_unpinned();
        if let Runs::Every(period) = self.runs {
            return FixedRate::new(period, period).missed_runs(MissedRuns::Skip).next(context);
        }
        if let Runs::OnTheClock(_) = self.runs {
            context.follow_the_clock();
        }
        self.last_rules = self.zone.rules().or(self.last_rules.take());
        let now = context.wall_now();
        let start = context.last_wall_time().map_or(now, |last| last.max(now));
        let next = self.next_by_rules(self.last_rules.as_ref(), start);
        if next.is_none() && self.next_after(SystemTime::UNIX_EPOCH).is_some() {
            context.expire();
        }
        next.map(Due::at_wall)
    }

    fn text(&self) -> Option<String> {
        Some(self.to_string())
    }

    fn validate(&self) -> Result<(), ScheduleErrorKind> {
        match self.runs {
            Runs::Every(_) => Ok(()),
            _ => self.zone.rules().map(drop).ok_or(ScheduleErrorKind::UnknownZone),
        }
    }
}

impl Scheduler {
    /// Runs `task` at each match of `cron`, by the wall clock.
    ///
    /// Runs never overlap: after an overrun the job goes on at the next match. After a suspend or a
    /// forward step of the clock it runs once, within 10 s. After a backward step of up to 3 hours
    /// a job at fixed times neither runs early nor repeats. After a larger one it goes on from the
    /// new time, and one that follows the clock does so after any step of over a minute.
    ///
    /// ```
    /// let nightly = shardwheel::Cron::parse("0 0 2 * * *")?.in_zone("UTC")?;
    /// shardwheel::global().schedule_cron(nightly, |_| println!("backing up"))?.detach();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the engine is shut down or full, if the expression can never match, or if it is in the
    /// system's time zone and that cannot be read.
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
    /// If the expression can never match, or if it is in the system's time zone and that cannot
    /// be read.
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

/// A text that [`Cron::parse`] reads back to the same runs. It is stable, so it can be stored.
///
/// It is the expression as it was written, with single spaces. `CRON_TZ=` comes in front unless
/// the zone is the system's, and `CRON_DIALECT=` if the expression needs it to keep its meaning.
impl fmt::Display for Cron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let zone = self.zone.name().map(|zone| format!("{ZONE_PREFIX}{zone} "));
        let dialect = self.dialect.map(|dialect| format!("{DIALECT_PREFIX}{dialect} "));
        f.pad(&(zone.unwrap_or_default() + &dialect.unwrap_or_default() + &*self.text))
    }
}

impl fmt::Debug for Cron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cron").field(&self.to_string()).finish()
    }
}
