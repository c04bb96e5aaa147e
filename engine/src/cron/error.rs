use super::dialect::Dialect;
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
pub struct CronError(pub(super) Problem);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Problem {
    TooLong(usize),
    /// With the dialect, if one was asked for.
    FieldCount(usize, Option<Dialect>),
    Field {
        field: &'static str,
        item: String,
        problem: String,
    },
    Ambiguous {
        text: String,
        meanings: [(Dialect, String); 2],
    },
    UnknownMacro(String),
    Period(String),
    UnknownZone(String),
    UnknownDialect(String),
    RepeatedPrefix(&'static str),
    Comment(String),
    Command(String),
    NotAscii(char),
    /// With the step, such as `/5`, and the dialect that reads the fields as they stand, if one does.
    SplitStep(String, Option<Dialect>),
    /// With how many there are. At least one is outside the day fields.
    QuestionMarks(usize),
    Aws,
}

impl fmt::Display for CronError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Problem::TooLong(bytes) => {
                write!(f, "cron input is too long: {bytes} bytes, and the limit is {MAX_BYTES}")
            }
            Problem::FieldCount(count, None) => write!(
                f,
                "a cron expression has 5 fields (minute hour day-of-month month day-of-week), \
                 6 (with a second in front) or 7 (with a year at the end too), not {count}"
            ),
            Problem::FieldCount(count, Some(dialect)) => {
                let counts = dialect.rules().field_counts.clone().map(|count| count.to_string());
                let counts = counts.collect::<Vec<_>>().join(" or ");
                write!(f, "a {dialect} cron expression has {counts} fields, not {count}")
            }
            Problem::Field { field, item, problem } => {
                write!(f, "cron {field} field, in {item:?}: {problem}")
            }
            Problem::Ambiguous { text, meanings: [(one, days), (other, other_days)] } => write!(
                f,
                "cron expression {text:?} has two meanings: in {one} it is {days}, but in {other} \
                 it is {other_days}. Choose with `Cron::parse_as`, or put CRON_DIALECT={one} or \
                 CRON_DIALECT={other} in front"
            ),
            Problem::UnknownMacro(name) => write!(
                f,
                "unknown cron macro {name:?}: use @yearly, @annually, @monthly, @weekly, @daily, \
                 @midnight, @hourly or @every"
            ),
            Problem::Period(text) => write!(
                f,
                "@every needs a period above zero, in hours or smaller units, like 1h30m or 45s, \
                 not {text:?}"
            ),
            Problem::UnknownZone(name) => write!(
                f,
                "unknown time zone {name:?}: use a name from the tz database, like \
                 \"Europe/Berlin\" or \"UTC\", or an offset like \"+08:00\""
            ),
            Problem::UnknownDialect(name) => write!(
                f,
                "unknown cron dialect {name:?}: use Spring, Quartz, Crontab or Kubernetes"
            ),
            Problem::RepeatedPrefix(what) => {
                write!(f, "the cron expression names its {what} twice")
            }
            Problem::Comment(text) => {
                write!(f, "the cron expression ends in a comment, {text:?}: leave it out")
            }
            Problem::Command(text) => write!(
                f,
                "the cron expression ends in {text:?}, which is no day-of-week or year field: \
                 if it is a command, leave it out"
            ),
            Problem::NotAscii(character) => {
                let (what, advice) = match character {
                    '\u{2013}' => ("an en dash", "write a plain hyphen, -"),
                    '\u{2010}'..='\u{2015}' | '\u{2212}' => ("a dash", "write a plain hyphen, -"),
                    _ => ("a character", "only ASCII is allowed"),
                };
                let code = u32::from(*character);
                write!(f, "the cron expression has {what}, {character:?} (U+{code:04X}): {advice}")
            }
            Problem::SplitStep(step, _) => write!(
                f,
                "the space in \"* {step}\" makes two cron fields of it: write \"*{step}\" for one \
                 field, or \"* *{step}\" for two"
            ),
            Problem::QuestionMarks(count) => write!(
                f,
                "the cron expression has {} ?, but ? belongs only in the day-of-month or \
                 day-of-week field, which are the fourth and the sixth: write * in the others",
                if *count == 2 { "two" } else { "several" }
            ),
            Problem::Aws => f.write_str(
                "this looks like an AWS schedule, which has no seconds field and ends in a year: \
                 write cron(0 12 * * ? *) as \"0 0 12 * * ? *\", and rate(5 minutes) as \
                 \"@every 5m\". With a seconds field, ? belongs only in the two day fields",
            ),
        }
    }
}

impl Error for CronError {}
