//! The next match on the calendar, with no time zone in sight.

use super::dialect::Expression;
use croner::parser::CronParser;
use jiff::civil::DateTime;

const DAYS: usize = 3;

#[derive(Clone, Debug)]
pub(super) struct Calendar {
    /// Everything but `L-n`.
    plain: Option<croner::Cron>,
    /// Every day that an `L-n` can fall on. Its matches are then checked against the month's length.
    near_month_end: Option<croner::Cron>,
    days_before_last: Vec<i8>,
}

impl Calendar {
    pub(super) fn new(expression: Expression) -> Self {
        let Expression { fields, days_before_last, either_day, .. } = expression;
        let parser = CronParser::builder().dom_and_dow(!either_day).build();
        let with_days = |days: &[String]| {
            let mut fields = fields.each_ref().map(|items| items.join(","));
            fields[DAYS] = days.join(",");
            (!days.is_empty())
                .then(|| parser.parse(&fields.join(" ")).expect("checked and restated"))
        };
        let candidates = days_before_last.iter().map(|n| format!("{}-{}", (28 - n).max(1), 31 - n));
        let near_month_end = with_days(&candidates.collect::<Vec<_>>());
        Self { plain: with_days(&fields[DAYS]), near_month_end, days_before_last }
    }

    /// The first match after `start`, which is a whole second. The search ends in the year 5000.
    pub(super) fn next_after(&self, start: DateTime) -> Option<DateTime> {
        let plain =
            self.plain.as_ref().and_then(|cron| cron.find_next_occurrence(&start, false).ok());
        plain.into_iter().chain(self.next_near_month_end(start)).min()
    }

    fn next_near_month_end(&self, mut start: DateTime) -> Option<DateTime> {
        let cron = self.near_month_end.as_ref()?;
        loop {
            let found = cron.find_next_occurrence(&start, false).ok()?;
            if self.days_before_last.contains(&(found.days_in_month() - found.day())) {
                return Some(found);
            }
            start = found.date().at(23, 59, 59, 0);
        }
    }
}
