//! The next match on the calendar, in civil time.

use super::expression::Expression;
use super::field::{Item, Items};
use croner::parser::CronParser;
use jiff::civil::{DateTime, datetime};

/// Each length of a month, and the months that can have it.
const MONTH_LENGTHS: [(u16, &[u16]); 4] =
    [(28, &[2]), (29, &[2]), (30, &[4, 6, 9, 11]), (31, &[1, 3, 5, 7, 8, 10, 12])];

/// Every kind of year occurs between here and the year 5000, where croner's search ends.
const LAST_CYCLE: DateTime = datetime(4970, 1, 1, 0, 0, 0, 0);

/// croner lacks `L-n`. But among months of one length that is a fixed day, so each length gets a
/// pattern of its own, beside the one for all other days.
pub(super) struct Calendar(Vec<Pattern>);

struct Pattern {
    cron: croner::Cron,
    /// Matches count only in months of this length.
    month_length: Option<u16>,
}

impl Calendar {
    pub(super) fn new(expression: &Expression) -> Self {
        let plain = expression.days.iter().copied().filter(|&day| in_croner(day).is_some());
        let plain = Pattern::new(expression, &plain.collect(), &expression.months, None);
        let by_length = MONTH_LENGTHS.map(|(length, months)| {
            let days = expression.days.iter().filter_map(|&day| from_month_end(day, length));
            let months = &months.iter().copied().map(Item::Value).collect() & &expression.months;
            Pattern::new(expression, &days.collect(), &months, Some(length))
        });
        Self(by_length.into_iter().chain([plain]).flatten().collect())
    }

    /// The first match after `start`, which is a whole second. The search ends in the year 5000.
    pub(super) fn next_after(&self, start: DateTime) -> Option<DateTime> {
        self.0.iter().filter_map(|pattern| pattern.next_after(start)).min()
    }
}

impl Pattern {
    /// `expression` on other days and months. `None` if no such day exists.
    fn new(
        expression: &Expression,
        days: &Items,
        months: &Items,
        month_length: Option<u16>,
    ) -> Option<Self> {
        if days.is_empty() || months.is_empty() {
            return None;
        }
        let Expression { seconds, minutes, hours, weekdays, years, either_day, .. } = expression;
        let fields = [seconds, minutes, hours, days, months, weekdays].into_iter().chain(years);
        let list = |items: &Items| {
            items.iter().filter_map(|&item| in_croner(item)).collect::<Vec<_>>().join(",")
        };
        let text = fields.map(list).collect::<Vec<_>>().join(" ");
        let parser = CronParser::builder().dom_and_dow(!either_day).build();
        let pattern =
            Self { cron: parser.parse(&text).expect("checked and restated"), month_length };
        // A pattern that never matches would cost each run a search through 3,000 years.
        (years.is_some() || pattern.next_after(LAST_CYCLE).is_some()).then_some(pattern)
    }

    fn next_after(&self, mut start: DateTime) -> Option<DateTime> {
        loop {
            let found = self.cron.find_next_occurrence(&start, false).ok()?;
            if self.month_length.is_none_or(|length| length == found.days_in_month() as u16) {
                return Some(found);
            }
            start = found.date().last_of_month().at(23, 59, 59, 0);
        }
    }
}

fn in_croner(item: Item) -> Option<String> {
    Some(match item {
        Item::Value(value) => value.to_string(),
        Item::NearestWeekday(day) => format!("{day}W"),
        Item::LastDay => "L".into(),
        Item::LastWeekday => "LW".into(),
        Item::LastInMonth(weekday) => format!("{weekday}L"),
        Item::NthInMonth(weekday, nth) => format!("{weekday}#{nth}"),
        Item::BeforeLast(_) | Item::NearestWeekdayBeforeLast(_) => return None,
    })
}

/// What `L-n` or `L-nW` is in a month of `length` days, if the month has that day.
fn from_month_end(item: Item, length: u16) -> Option<Item> {
    match item {
        Item::BeforeLast(days) if days < length => Some(Item::Value(length - days)),
        Item::NearestWeekdayBeforeLast(days) if days < length => {
            Some(Item::NearestWeekday(length - days))
        }
        _ => None,
    }
}
