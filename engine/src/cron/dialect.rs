//! Checks an expression as Spring or a crontab would, and restates it in plain numbers.
//!
//! croner accepts more than either, lacks `L-n`, and reads weekday steps its own way. Lists of
//! numbers leave it nothing to interpret.

use super::error::Cause;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Spring,
    Crontab,
}

#[derive(PartialEq, Eq)]
struct Field {
    name: &'static str,
    min: u32,
    max: u32,
    /// Stand for 1, 2, 3 and so on.
    names: &'static [&'static str],
}

const SECOND: Field = Field { name: "second", min: 0, max: 59, names: &[] };
const MINUTE: Field = Field { name: "minute", ..SECOND };
const HOUR: Field = Field { name: "hour", max: 23, ..SECOND };
const DAY: Field = Field { name: "day-of-month", min: 1, max: 31, names: &[] };
const MONTH: Field = Field { name: "month", min: 1, max: 12, names: &MONTHS };
const WEEKDAY: Field = Field { name: "day-of-week", min: 0, max: SUNDAY, names: &WEEKDAYS };
const FIELDS: [Field; 6] = [SECOND, MINUTE, HOUR, DAY, MONTH, WEEKDAY];

const MONTHS: [&str; 12] =
    ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
const WEEKDAYS: [&str; 7] = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"];
const SUNDAY: u32 = 7;

#[derive(Default)]
pub(super) struct Expression {
    /// Each field's items in croner's syntax. The days may be empty if there are `days_before_last`.
    pub(super) fields: [Vec<String>; 6],
    /// The `n` of each `L-n`.
    pub(super) days_before_last: Vec<i8>,
    /// Whether it is enough for one of the two day fields to match.
    pub(super) either_day: bool,
    /// No `*` or `/` in the three time fields.
    pub(super) is_fixed_time: bool,
}

pub(super) fn parse(text: &str) -> Result<Expression, Cause> {
    let (dialect, texts) = match *text.split_whitespace().collect::<Vec<_>>() {
        [name, ..] if name.starts_with('@') => return parse(expand(text.trim())?),
        [first, ..] if first.contains("TZ=") => return Err(Cause::InlineZone),
        [second, minute, hour, day, month, weekday] => {
            (Dialect::Spring, [second, minute, hour, day, month, weekday])
        }
        [minute, hour, day, month, weekday] => {
            (Dialect::Crontab, ["0", minute, hour, day, month, weekday])
        }
        ref other => return Err(Cause::FieldCount(other.len())),
    };
    let [.., day, _, weekday] = texts;
    let mut expression = Expression {
        either_day: dialect == Dialect::Crontab
            && !day.starts_with('*')
            && !weekday.starts_with('*'),
        is_fixed_time: !texts[..3].iter().any(|field| field.contains(['*', '/'])),
        ..Expression::default()
    };
    for (index, field) in FIELDS.iter().enumerate() {
        for item in texts[index].split(',') {
            match field.item(&item.to_ascii_uppercase(), dialect) {
                Ok(Item::Plain(plain)) => expression.fields[index].push(plain),
                Ok(Item::BeforeLast(days)) => expression.days_before_last.push(days),
                Err(problem) => {
                    let item = if item.is_empty() { texts[index] } else { item }.to_owned();
                    return Err(Cause::Field { field: field.name, item, problem });
                }
            }
        }
    }
    Ok(expression)
}

fn expand(name: &str) -> Result<&'static str, Cause> {
    Ok(match &*name.to_ascii_lowercase() {
        "@yearly" | "@annually" => "0 0 0 1 1 *",
        "@monthly" => "0 0 0 1 * *",
        "@weekly" => "0 0 0 * * 0",
        "@daily" | "@midnight" => "0 0 0 * * *",
        "@hourly" => "0 0 * * * *",
        _ => return Err(Cause::UnknownMacro(name.to_owned())),
    })
}

enum Item {
    Plain(String),
    BeforeLast(i8),
}

impl Field {
    fn item(&self, item: &str, dialect: Dialect) -> Result<Item, String> {
        match self.special(item) {
            Some(Ok(_)) if dialect == Dialect::Crontab => {
                Err("a crontab has no ?, L, W or #: put a seconds field in front to use them"
                    .into())
            }
            Some(special) => special,
            None => self.range(item, dialect).map(Item::Plain),
        }
    }

    /// The forms that only Spring's two day fields have.
    fn special(&self, item: &str) -> Option<Result<Item, String>> {
        let plain = |text: Result<String, String>| Some(text.map(Item::Plain));
        if item == "?" && [DAY, WEEKDAY].contains(self) {
            plain(Ok(format!("{}-{}", self.min, self.max)))
        } else if *self == DAY {
            if let "L" | "LW" = item {
                plain(Ok(item.to_owned()))
            } else if let Some(days) = item.strip_prefix("L-") {
                Some(number(days, 1, 30).map(|days| Item::BeforeLast(days as i8)))
            } else {
                plain(self.value(item.strip_suffix('W')?).map(|day| format!("{day}W")))
            }
        } else if *self == WEEKDAY {
            if item == "L" {
                plain(Err("L needs a weekday in front, as in FRIL".into()))
            } else if let Some((day, nth)) = item.split_once('#') {
                plain(self.value(day).and_then(|day| Ok(format!("{day}#{}", number(nth, 1, 5)?))))
            } else {
                plain(self.value(item.strip_suffix('L')?).map(|day| format!("{day}L")))
            }
        } else {
            None
        }
    }

    fn range(&self, item: &str, dialect: Dialect) -> Result<String, String> {
        let (span, step) = match item.split_once('/') {
            Some((span, step)) => (span, Some(number(step, 0, u32::MAX)?)),
            None => (item, None),
        };
        let is_weekday = *self == WEEKDAY;
        let (first, last) = match span.split_once('-') {
            // Spring's week starts on Monday, which shows in `*/2`.
            None if span == "*" && is_weekday && dialect == Dialect::Spring => (1, self.max),
            None if span == "*" => (self.min, self.max),
            None => (self.value(span)?, step.map_or(self.value(span)?, |_| self.max)),
            Some((first, last)) => (self.value(first)?, self.value(last)?),
        };
        // Sunday opens a range as 0. So to Spring, SUN-SUN is the whole week; to a crontab, one day.
        let is_one_day = dialect == Dialect::Crontab && first == last;
        let opens_week = is_weekday && first == SUNDAY && span.contains('-') && !is_one_day;
        let first = if opens_week { 0 } else { first };
        match step {
            Some(0) => Err("the step must not be zero".into()),
            _ if first > last => {
                let (min, max) = (self.min, self.max);
                Err(format!("the range runs backwards: write {first}-{max},{min}-{last} to wrap"))
            }
            _ => {
                let values = (first..=last).step_by(step.unwrap_or(1) as usize);
                Ok(values.map(|value| value.to_string()).collect::<Vec<_>>().join(","))
            }
        }
    }

    fn value(&self, text: &str) -> Result<u32, String> {
        match (self.names.iter().position(|&name| name == text), self.names.first()) {
            (Some(index), _) => Ok(index as u32 + 1),
            (None, Some(example)) if text.starts_with(char::is_alphabetic) => {
                Err(format!("{text:?} is not a three-letter name like {example}"))
            }
            _ => number(text, self.min, self.max),
        }
    }
}

fn number(text: &str, min: u32, max: u32) -> Result<u32, String> {
    if text.is_empty() {
        return Err("a value is missing".into());
    }
    if !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!("{text:?} is not a number"));
    }
    let value = text.parse().ok().filter(|value| (min..=max).contains(value));
    value.ok_or_else(|| format!("{text} is outside {min}-{max}"))
}
