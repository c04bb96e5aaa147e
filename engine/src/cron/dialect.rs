//! The dialects, as a table of their differences.

use std::fmt;
use std::ops::RangeInclusive;

/// The system that a cron expression was written for. See [`Cron::parse_as`](crate::Cron::parse_as).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// Six fields, from the second to the day of the week. Monday is 1, and Sunday is 0 or 7.
    /// Both day fields must match.
    Spring,
    /// Spring's six fields and an optional year. Sunday is 1 and Saturday is 7. The `cron` crate
    /// numbers the days in the same way.
    Quartz,
    /// cronie's five fields, from the minute to the day of the week. Monday is 1, and Sunday is 0 or 7.
    /// One matching day field is enough, unless one of the two starts with `*`.
    Crontab,
    /// A crontab's five fields, but the week ends at Saturday, and one matching day field is
    /// enough unless one of the two is a plain `*` or `?`.
    Kubernetes,
}

pub(super) struct Rules {
    pub(super) field_counts: RangeInclusive<usize>,
    pub(super) week: Week,
    pub(super) either_day: EitherDay,
    pub(super) follows_clock: FollowsClock,
    /// Whether the day fields have `L`, `W` and `#`.
    pub(super) has_special_days: bool,
    /// Whether `?` stands for `*` outside the day fields too.
    pub(super) question_mark_anywhere: bool,
    /// What the system itself refuses. It is still read if the dialect is named, but it counts against
    /// the dialect when `Expression::infer` has to choose one.
    pub(super) refuses: &'static [Form],
}

/// The numbers of the day-of-week field.
pub(super) struct Week {
    pub(super) monday: u16,
    /// What the name `SUN` stands for.
    pub(super) sunday: u16,
    /// Where `*` and `n/step` end.
    pub(super) last: u16,
    /// What `L` means on its own.
    pub(super) bare_l: Option<u16>,
}

/// When it is enough for one of the two day fields to match.
pub(super) enum EitherDay {
    Never,
    UnlessOneStartsWithStar,
    UnlessOneHasPlainStar,
}

/// Which jobs follow the clock when it changes. The others run exactly once.
pub(super) enum FollowsClock {
    AnyStarOrStep,
    LeadingStar,
}

/// A way of writing that some systems accept and others refuse.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// `22-2`
    WrappingRange,
    /// `?`
    QuestionMark,
    /// Neither day field is `?`.
    BothDayFields,
    /// `1,5L` or `1#1,2#2`
    ListOfSpecialDays,
    /// 7 as a day of the week.
    WeekdaySeven,
    /// `1/2`
    StepFromValue,
}

const SPRING: Rules = Rules {
    field_counts: 6..=6,
    week: Week { monday: 1, sunday: 7, last: 7, bare_l: None },
    either_day: EitherDay::Never,
    follows_clock: FollowsClock::AnyStarOrStep,
    has_special_days: true,
    question_mark_anywhere: false,
    refuses: &[Form::WrappingRange],
};

const QUARTZ: Rules = Rules {
    field_counts: 6..=7,
    week: Week { monday: 2, sunday: 1, last: 7, bare_l: Some(7) },
    refuses: &[Form::BothDayFields, Form::ListOfSpecialDays],
    ..SPRING
};

const CRONTAB: Rules = Rules {
    field_counts: 5..=5,
    week: Week { monday: 1, sunday: 0, last: 7, bare_l: None },
    either_day: EitherDay::UnlessOneStartsWithStar,
    follows_clock: FollowsClock::LeadingStar,
    has_special_days: false,
    question_mark_anywhere: true,
    refuses: &[Form::WrappingRange, Form::QuestionMark, Form::StepFromValue],
};

const KUBERNETES: Rules = Rules {
    week: Week { last: 6, ..CRONTAB.week },
    either_day: EitherDay::UnlessOneHasPlainStar,
    refuses: &[Form::WrappingRange, Form::WeekdaySeven],
    ..CRONTAB
};

impl Dialect {
    pub(super) const ALL: [Self; 4] = [Self::Spring, Self::Quartz, Self::Crontab, Self::Kubernetes];

    pub(super) fn rules(self) -> &'static Rules {
        match self {
            Self::Spring => &SPRING,
            Self::Quartz => &QUARTZ,
            Self::Crontab => &CRONTAB,
            Self::Kubernetes => &KUBERNETES,
        }
    }
}

/// The name of the variant, as `CRON_DIALECT=` takes it.
impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Spring => "Spring",
            Self::Quartz => "Quartz",
            Self::Crontab => "Crontab",
            Self::Kubernetes => "Kubernetes",
        })
    }
}
