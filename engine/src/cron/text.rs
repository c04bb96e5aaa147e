//! Takes a text apart as people paste it, and names what does not belong in it.

use super::dialect::Dialect;
use super::error::{MAX_BYTES, Problem};
use super::field::{self, WEEKDAYS};
use super::zone::Zone;
use jiff::SignedDuration;
use std::time::Duration;

pub(super) const ZONE_PREFIX: &str = "CRON_TZ=";
pub(super) const DIALECT_PREFIX: &str = "CRON_DIALECT=";

pub(super) struct Text<'a> {
    pub(super) zone: Option<Zone>,
    pub(super) dialect: Option<Dialect>,
    /// What follows the prefixes.
    pub(super) words: Vec<&'a str>,
}

pub(super) enum Body<'a> {
    Fields(&'a [&'a str]),
    /// The fields that a macro stands for, which every dialect reads alike.
    Macro(&'static [&'static str]),
    Every(Duration),
}

impl<'a> Text<'a> {
    pub(super) fn split(text: &'a str) -> Result<Self, Problem> {
        let (mut zone, mut dialect, mut rest) = (None, None, trim(text));
        loop {
            if let Some(name) = take(&mut rest, ZONE_PREFIX).or_else(|| take(&mut rest, "TZ=")) {
                set_once(&mut zone, Zone::from_variable(within_limit(name)?)?, "time zone")?;
            } else if let Some(name) = take(&mut rest, DIALECT_PREFIX) {
                set_once(&mut dialect, dialect_named(within_limit(name)?)?, "dialect")?;
            } else {
                // The limit leaves the prefixes out, or it could refuse what `Display` writes.
                let words = within_limit(rest)?.split_whitespace().collect();
                return Ok(Self { zone, dialect, words });
            }
        }
    }

    pub(super) fn body(&self) -> Result<Body<'_>, Problem> {
        let words = &self.words[..];
        if let Some(start) = words.iter().position(|word| word.starts_with('#')) {
            return Err(Problem::Comment(words[start..].join(" ")));
        }
        match words {
            [name, period @ ..] if name.eq_ignore_ascii_case("@every") => {
                read_period(&period.join(" ")).map(Body::Every)
            }
            [name, rest @ ..] if name.starts_with('@') => match (expand(name)?, rest) {
                (fields, []) => Ok(Body::Macro(fields)),
                _ => Err(Problem::Command(rest.join(" "))),
            },
            _ => check_fields(words).map(|()| Body::Fields(words)),
        }
    }
}

/// Without the white space, quotes and byte order mark that files and shells leave around a text.
pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\"'`‘’“”".contains(c))
}

pub(super) fn within_limit(text: &str) -> Result<&str, Problem> {
    if text.len() > MAX_BYTES { Err(Problem::TooLong(text.len())) } else { Ok(text) }
}

/// Takes a first word that starts with `prefix` off `text`, and returns the rest of that word.
fn take<'a>(text: &mut &'a str, prefix: &str) -> Option<&'a str> {
    let (_, rest) = text
        .split_at_checked(prefix.len())
        .filter(|(head, _)| head.eq_ignore_ascii_case(prefix))?;
    let (value, rest) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    *text = trim(rest);
    Some(trim(value))
}

fn set_once<T>(slot: &mut Option<T>, value: T, what: &'static str) -> Result<(), Problem> {
    slot.replace(value).map_or(Ok(()), |_| Err(Problem::RepeatedPrefix(what)))
}

fn dialect_named(name: &str) -> Result<Dialect, Problem> {
    let found = Dialect::ALL.into_iter().find(|one| one.to_string().eq_ignore_ascii_case(name));
    found.ok_or_else(|| Problem::UnknownDialect(name.into()))
}

fn expand(name: &str) -> Result<&'static [&'static str], Problem> {
    Ok(match &*name.to_ascii_lowercase() {
        "@yearly" | "@annually" => &["0", "0", "1", "1", "*"],
        "@monthly" => &["0", "0", "1", "*", "*"],
        "@weekly" => &["0", "0", "*", "*", "SUN"],
        "@daily" | "@midnight" => &["0", "0", "*", "*", "*"],
        "@hourly" => &["0", "*", "*", "*", "*"],
        _ => return Err(Problem::UnknownMacro(name.into())),
    })
}

fn read_period(text: &str) -> Result<Duration, Problem> {
    let period = text.to_ascii_lowercase().parse::<SignedDuration>().ok();
    let period = period.filter(SignedDuration::is_positive).map(SignedDuration::unsigned_abs);
    period.ok_or_else(|| Problem::Period(text.into()))
}

/// Catches the mistakes that would otherwise be reported as an error in the wrong field.
fn check_fields(words: &[&str]) -> Result<(), Problem> {
    let opening = words.first().and_then(|word| word.split_once('('));
    if opening
        .is_some_and(|(name, _)| matches!(&*name.to_ascii_lowercase(), "cron" | "rate" | "at"))
    {
        return Err(Problem::Aws);
    }
    // After the fifth word there can only be a day of the week and a year.
    let command = (5..words.len()).find(|&index| has_other_letters_than_weekdays(words[index]));
    let (fields, command) = words.split_at(command.unwrap_or(words.len()));
    if let Some(character) = fields.iter().flat_map(|word| word.chars()).find(|c| !c.is_ascii()) {
        return Err(Problem::NotAscii(character));
    }
    let marks: Vec<_> = (0..fields.len()).filter(|&index| fields[index] == "?").collect();
    match (fields, &marks[..]) {
        // AWS needs one `?` in a day field, and those come one place earlier than in Quartz.
        ([_, _, _, _, _, year], [2 | 4]) if could_be_year(year) => Err(Problem::Aws),
        ([_, _, _, _, _, _, ..], [_, _, ..]) if marks != [3, 5] => {
            Err(Problem::QuestionMarks(marks.len()))
        }
        _ if command.is_empty() => Ok(()),
        _ => Err(Problem::Command(command.join(" "))),
    }
}

fn could_be_year(word: &str) -> bool {
    word.starts_with('*') || word.bytes().take_while(u8::is_ascii_digit).count() == 4
}

fn has_other_letters_than_weekdays(word: &str) -> bool {
    word.split(|c: char| !c.is_ascii_alphabetic())
        .map(|letters| letters.strip_suffix(['L', 'l']).unwrap_or(letters))
        .any(|name| !name.is_empty() && field::position(&WEEKDAYS, name).is_none())
}
