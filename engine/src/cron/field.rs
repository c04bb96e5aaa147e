//! Reads one field by a dialect's rules, into items that mean the same in every dialect.
//!
//! Steps and ranges become plain lists here, because croner would read some of them differently.

use super::dialect::{Form, Rules};
use super::error::Problem;
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Second,
    Minute,
    Hour,
    Day,
    Month,
    Weekday,
    Year,
}

/// Weekdays count from Sunday = 0 to Saturday = 6.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Item {
    Value(u16),
    /// `15W`
    NearestWeekday(u16),
    /// `L`
    LastDay,
    /// `LW`
    LastWeekday,
    /// `L-3`
    BeforeLast(u16),
    /// `L-3W`
    NearestWeekdayBeforeLast(u16),
    /// `FRIL`
    LastInMonth(u16),
    /// `FRI#2`
    NthInMonth(u16, u16),
}

pub(super) type Items = BTreeSet<Item>;

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
];
pub(super) const WEEKDAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// Finds a name by its first three letters or more.
pub(super) fn position(names: &[&str], text: &str) -> Option<u16> {
    let matches =
        |name: &&str| name.get(..text.len()).is_some_and(|s| s.eq_ignore_ascii_case(text));
    names.iter().position(matches).filter(|_| text.len() >= 3).map(|index| index as u16)
}

impl Field {
    fn name(self) -> &'static str {
        match self {
            Self::Second => "second",
            Self::Minute => "minute",
            Self::Hour => "hour",
            Self::Day => "day-of-month",
            Self::Month => "month",
            Self::Weekday => "day-of-week",
            Self::Year => "year",
        }
    }

    /// The lowest and the highest `Item::Value`.
    fn bounds(self) -> (u16, u16) {
        match self {
            Self::Second | Self::Minute => (0, 59),
            Self::Hour => (0, 23),
            Self::Day => (1, 31),
            Self::Month => (1, 12),
            Self::Weekday => (0, 6),
            Self::Year => (1970, 2199),
        }
    }

    pub(super) fn every_value(self) -> Items {
        let (min, max) = self.bounds();
        (min..=max).map(Item::Value).collect()
    }

    /// Reads `text`, and adds the forms that it uses to `forms`.
    pub(super) fn read(
        self,
        text: &str,
        rules: &Rules,
        forms: &mut Vec<Form>,
    ) -> Result<Items, Problem> {
        let mut reader = Reader { field: self, rules, forms };
        let mut items = Items::new();
        for item in text.split(',') {
            items.extend(reader.item(&item.to_ascii_uppercase()).map_err(|problem| {
                let item = if item.is_empty() { text } else { item }.to_owned();
                Problem::Field { field: self.name(), item, problem }
            })?);
        }
        let is_last = |item: &Item| !matches!(item, Item::Value(_) | Item::NthInMonth(..));
        if text.contains(',') && (items.iter().any(is_last) || text.matches('#').count() > 1) {
            forms.push(Form::ListOfSpecialDays);
        }
        Ok(items)
    }
}

struct Reader<'a> {
    field: Field,
    rules: &'a Rules,
    forms: &'a mut Vec<Form>,
}

impl Reader<'_> {
    fn item(&mut self, text: &str) -> Result<Vec<Item>, String> {
        if text.contains('~') {
            return Err("cronie's random range, with ~, is not supported: choose one value, and \
                        add jitter to spread the runs"
                .into());
        }
        let special = match self.field {
            Field::Day => self.special_day(text),
            Field::Weekday => self.special_weekday(text),
            _ => None,
        };
        match special {
            Some(_) if !self.rules.has_special_days => {
                Err("five fields have no L, W or #: put a seconds field in front to use them"
                    .into())
            }
            Some(item) => Ok(vec![item?]),
            None => self.range(text),
        }
    }

    fn special_day(&mut self, text: &str) -> Option<Result<Item, String>> {
        Some(match (text.strip_prefix("L-"), text) {
            (_, "L" | "L-0") => Ok(Item::LastDay),
            (_, "LW" | "L-0W") => Ok(Item::LastWeekday),
            (Some(days), _) => match days.strip_suffix('W') {
                Some(days) => number(days, 0, 30).map(Item::NearestWeekdayBeforeLast),
                None => number(days, 0, 30).map(Item::BeforeLast),
            },
            (None, _) => self.value(text.strip_suffix('W')?).map(Item::NearestWeekday),
        })
    }

    fn special_weekday(&mut self, text: &str) -> Option<Result<Item, String>> {
        Some(if text == "L" {
            let day = self.rules.week.bare_l.map(|day| Item::Value(self.normalize(day)));
            day.ok_or_else(|| "L needs a weekday in front, as in FRIL".into())
        } else if let Some((day, nth)) = text.split_once('#') {
            self.value(day)
                .and_then(|day| Ok(Item::NthInMonth(self.normalize(day), number(nth, 1, 5)?)))
        } else {
            self.value(text.strip_suffix('L')?).map(|day| Item::LastInMonth(self.normalize(day)))
        })
    }

    fn range(&mut self, text: &str) -> Result<Vec<Item>, String> {
        let (span, step) = match text.split_once('/') {
            Some((span, step)) => (span, Some(number(step, 0, u16::MAX)?)),
            None => (text, None),
        };
        if step == Some(0) {
            return Err("the step must not be zero".into());
        }
        if let (Field::Year, "0" | "1", Some(step)) = (self.field, span, step) {
            return years_from(number(span, 0, 1)?, step);
        }
        let (first, mut last) = self.span(span, step.is_some())?;
        if first > last {
            if self.field == Field::Year {
                return Err("the range runs backwards".into());
            }
            self.forms.push(Form::WrappingRange);
            let (min, max) = self.field.bounds();
            last += max - min + 1;
        }
        let values = (first..=last).step_by(step.unwrap_or(1).into());
        Ok(values.map(|value| Item::Value(self.normalize(value))).collect())
    }

    /// The first and the last value, in the dialect's numbers.
    fn span(&mut self, text: &str, has_step: bool) -> Result<(u16, u16), String> {
        let (week, is_weekday) = (&self.rules.week, self.field == Field::Weekday);
        let whole = if is_weekday {
            (week.sunday.min(week.monday), week.last)
        } else {
            self.field.bounds()
        };
        match (text, text.split_once('-')) {
            ("*", _) => Ok(whole),
            ("", _) if has_step => Ok(whole),
            ("?", _)
                if is_weekday || self.field == Field::Day || self.rules.question_mark_anywhere =>
            {
                self.forms.push(Form::QuestionMark);
                Ok(whole)
            }
            ("?", _) => Err("? belongs only in the two day fields: write * here".into()),
            (_, Some((first, last))) => match (self.value(first)?, self.value(last)?) {
                // Where Sunday ends the week it still opens a range, so SUN-SUN is all seven days.
                (7, last) if is_weekday && week.sunday == 7 => Ok((0, last)),
                span => Ok(span),
            },
            (_, None) if has_step => {
                self.forms.push(Form::StepFromValue);
                match self.value(text)? {
                    // Where Sunday starts the week, 7/2 is SUN/2.
                    7 if is_weekday && week.sunday == 0 => Ok(whole),
                    first => Ok((first, whole.1)),
                }
            }
            (_, None) => self.value(text).map(|only| (only, only)),
        }
    }

    /// A number or a name, in the dialect's numbers.
    fn value(&mut self, text: &str) -> Result<u16, String> {
        let (week, (min, max)) = (&self.rules.week, self.field.bounds());
        let is_name = text.starts_with(char::is_alphabetic);
        let unknown = |example| format!("{text:?} is not a name like {example}");
        match self.field {
            Field::Month if is_name => {
                Ok(position(&MONTHS, text).ok_or_else(|| unknown("JAN"))? + 1)
            }
            Field::Weekday if is_name => match position(&WEEKDAYS, text) {
                Some(0) => Ok(week.sunday),
                Some(day) => Ok(week.monday + day - 1),
                None => Err(unknown("MON")),
            },
            Field::Weekday => {
                let day = number(text, week.monday - 1, 7)?;
                self.forms.extend((day == 7).then_some(Form::WeekdaySeven));
                Ok(day)
            }
            _ => number(text, min, max),
        }
    }

    /// From the dialect's numbers, which a wrapping range takes past the end, to those of `Item`.
    fn normalize(&self, value: u16) -> u16 {
        let (min, max) = self.field.bounds();
        let origin = if self.field == Field::Weekday { self.rules.week.monday - 1 } else { min };
        min + (value - origin) % (max - min + 1)
    }
}

/// `0/4` or `1/1` as a year. Quartz counts these steps from the year 0 or 1, not from 1970.
fn years_from(start: u16, step: u16) -> Result<Vec<Item>, String> {
    let (min, max) = Field::Year.bounds();
    let years = (start..=max).step_by(step.into()).filter(|&year| year >= min);
    let years: Vec<_> = years.map(Item::Value).collect();
    if years.is_empty() {
        Err(format!("the step reaches no year in {min}-{max}"))
    } else {
        Ok(years)
    }
}

fn number(text: &str, min: u16, max: u16) -> Result<u16, String> {
    if text.is_empty() {
        return Err("a value is missing".into());
    }
    if !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!("{text:?} is not a number"));
    }
    let value = text.parse().ok().filter(|value| (min..=max).contains(value));
    value.ok_or_else(|| format!("{text} is outside {min}-{max}"))
}
