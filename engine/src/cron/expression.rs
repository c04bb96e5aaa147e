//! What an expression's fields mean, in one dialect or in all that could have written them.

use super::dialect::{Dialect, EitherDay, FollowsClock, Form};
use super::error::Problem;
use super::field::{Field, Item, Items, WEEKDAYS};

/// Free of any dialect, so two readings can be compared.
#[derive(PartialEq, Eq)]
pub(super) struct Expression {
    pub(super) seconds: Items,
    pub(super) minutes: Items,
    pub(super) hours: Items,
    pub(super) days: Items,
    pub(super) months: Items,
    pub(super) weekdays: Items,
    /// `None` is every year.
    pub(super) years: Option<Items>,
    /// Whether it is enough for one of the two day fields to match.
    pub(super) either_day: bool,
    /// Whether a change of the clocks may drop or double a run.
    pub(super) follows_clock: bool,
}

struct Candidate {
    dialect: Dialect,
    expression: Expression,
    fit: Fit,
}

/// What the dialect's own system makes of a text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Refused,
    /// Refused only for a step such as `1/2`. Stored texts rely on this outranking `Refused`:
    /// `5/10 0 */2 * 7` fits neither system with five fields, and is stored as a crontab's.
    RefusedForStep,
    Accepted,
}

impl Expression {
    pub(super) fn read(fields: &[&str], dialect: Dialect) -> Result<Self, Problem> {
        Candidate::new(fields, dialect).map(|reading| reading.expression)
    }

    /// The one meaning that `fields` have among the dialects.
    ///
    /// A text cannot have come from a system that refuses it. So what we read beyond a system's own
    /// syntax counts only if no system accepts the text.
    pub(super) fn infer(fields: &[&str]) -> Result<Self, Problem> {
        let (mut readings, mut first_error) = (Vec::new(), None);
        for dialect in Dialect::ALL {
            if dialect.rules().field_counts.contains(&fields.len()) {
                match Candidate::new(fields, dialect) {
                    Ok(reading) => readings.push(reading),
                    Err(error) => first_error = first_error.or(Some(error)),
                }
            }
        }
        let best = readings.iter().map(|reading| reading.fit).max();
        readings.retain(|reading| Some(reading.fit) == best);
        let mut readings = readings.into_iter();
        let Some(first) = readings.next() else {
            let error =
                split_step(fields).map(|step| Problem::SplitStep(step, None)).or(first_error);
            return Err(error.unwrap_or(Problem::FieldCount(fields.len(), None)));
        };
        match readings.find(|other| other.expression != first.expression) {
            Some(other) => Err(Problem::Ambiguous {
                text: fields.join(" "),
                meanings: [first, other].map(|one| (one.dialect, one.expression.describe_days())),
            }),
            None => match split_step(fields) {
                Some(step) => Err(Problem::SplitStep(step, Some(first.dialect))),
                None => Ok(first.expression),
            },
        }
    }

    /// Dialects disagree only on the weekdays, and on how those combine with the days of the month.
    fn describe_days(&self) -> String {
        let name = |day: u16| WEEKDAYS[usize::from(day)];
        let weekdays = self.weekdays.iter().map(|item| match *item {
            Item::Value(day) => name(day).to_owned(),
            Item::LastInMonth(day) => format!("the last {}", name(day)),
            Item::NthInMonth(day, nth) => format!("{} number {nth} of the month", name(day)),
            _ => unreachable!("an item of the day-of-month field"),
        });
        let weekdays = weekdays.collect::<Vec<_>>().join(", ");
        if self.days == Field::Day.every_value() {
            weekdays
        } else if self.either_day {
            format!("the given days of the month and also every {weekdays}")
        } else {
            format!("the given days of the month only if they are a {weekdays}")
        }
    }
}

impl Candidate {
    fn new(fields: &[&str], dialect: Dialect) -> Result<Self, Problem> {
        let rules = dialect.rules();
        if !rules.field_counts.contains(&fields.len()) {
            let count = Problem::FieldCount(fields.len(), Some(dialect));
            return Err(split_step(fields).map_or(count, |step| Problem::SplitStep(step, None)));
        }
        let mut texts = ["0", "", "", "", "", "", "*"];
        let first = usize::from(fields.len() == 5);
        texts[first..][..fields.len()].copy_from_slice(fields);
        let [second, minute, hour, day, month, weekday, year] = texts;

        let mut forms = Vec::new();
        forms.extend((day != "?" && weekday != "?").then_some(Form::BothDayFields));
        let mut read = |field: Field, text| field.read(text, rules, &mut forms);
        let mut expression = Expression {
            seconds: read(Field::Second, second)?,
            minutes: read(Field::Minute, minute)?,
            hours: read(Field::Hour, hour)?,
            days: read(Field::Day, day)?,
            months: read(Field::Month, month)?,
            weekdays: read(Field::Weekday, weekday)?,
            years: (year != "*").then(|| read(Field::Year, year)).transpose()?,
            either_day: [day, weekday].into_iter().all(|text| match rules.either_day {
                EitherDay::Never => false,
                EitherDay::UnlessOneStartsWithStar => !text.starts_with(STARS),
                EitherDay::UnlessOneHasPlainStar => !text.split(',').any(is_plain_star),
            }),
            follows_clock: [second, minute, hour].iter().any(|text| match rules.follows_clock {
                FollowsClock::AnyStarOrStep => text.contains(['*', '/']),
                FollowsClock::LeadingStar => text.starts_with(STARS),
            }),
        };

        // "Every day" gets one form, so that it compares equal however it was written.
        let (days, weekdays) = (Field::Day.every_value(), Field::Weekday.every_value());
        if expression.either_day && (expression.days == days || expression.weekdays == weekdays) {
            expression = Expression { days, weekdays, either_day: false, ..expression };
        }
        let fits =
            forms.iter().filter(|form| rules.refuses.contains(form)).map(|form| match form {
                Form::StepFromValue => Fit::RefusedForStep,
                _ => Fit::Refused,
            });
        Ok(Self { dialect, expression, fit: fits.min().unwrap_or(Fit::Accepted) })
    }
}

/// The `/5` of `* /5`. People put that space in because `*/` would end a block comment.
fn split_step(fields: &[&str]) -> Option<String> {
    let pair = fields.windows(2).find(|pair| pair[0] == "*" && pair[1].starts_with('/'))?;
    Some(pair[1].to_owned())
}

const STARS: [char; 2] = ['*', '?'];

fn is_plain_star(item: &str) -> bool {
    matches!(item.strip_prefix(STARS), Some("" | "/1"))
}
