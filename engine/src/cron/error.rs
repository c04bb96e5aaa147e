use std::error::Error;
use std::fmt;

pub(super) const MAX_BYTES: usize = 1_024;

/// Why a cron expression or a time zone was refused.
///
/// ```
/// let error = shardwheel::Cron::parse("0 0 24 * * *").unwrap_err();
/// assert_eq!(error.to_string(), r#"cron hour field, in "24": 24 is outside 0-23"#);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CronError(pub(super) Cause);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    TooLong(usize),
    FieldCount(usize),
    UnknownMacro(String),
    Field { field: &'static str, item: String, problem: String },
    UnknownZone(String),
    InlineZone,
}

impl fmt::Display for CronError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::TooLong(bytes) => {
                write!(f, "cron input is too long: {bytes} bytes, and the limit is {MAX_BYTES}")
            }
            Cause::FieldCount(count) => write!(
                f,
                "a cron expression has 6 fields (second minute hour day-of-month month day-of-week) \
                 or 5 (without the second), not {count}{}",
                if *count == 7 { ": there is no year field" } else { "" }
            ),
            Cause::UnknownMacro(name) => write!(
                f,
                "unknown cron macro {name:?}: use @yearly, @annually, @monthly, @weekly, @daily, \
                 @midnight or @hourly"
            ),
            Cause::Field { field, item, problem } => {
                write!(f, "cron {field} field, in {item:?}: {problem}")
            }
            Cause::InlineZone => f.write_str("a cron expression holds no time zone: use `in_zone`"),
            Cause::UnknownZone(name) => write!(
                f,
                "unknown time zone {name:?}: use a name from the system's tz database, like \
                 \"Europe/Berlin\" or \"UTC\""
            ),
        }
    }
}

impl Error for CronError {}
