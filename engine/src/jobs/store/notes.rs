//! What a row holds beyond the columns of schema 1, as lines of a key, a space and a value.
//!
//! A replica of 0.3 changes a row and leaves its notes as they are. So the first line has the version of
//! the row that they belong to, and those of another version are ignored. A job works without them.

use super::integer::Integer;
use crate::jobs::life::Record;
use crate::jobs::outcome::JobOutcome;
use std::fmt::Write;

pub(super) fn encode(version: i64, record: &Record) -> String {
    let mut notes = format!("version {version}");
    let mut note = |key: &str, value: Option<i64>| {
        value.inspect(|value| _ = write!(notes, "\n{key} {value}"));
    };
    note("planned_at", record.planned_at.to_stored());
    record.requested_at.iter().for_each(|time| note("requested_at", time.to_stored()));
    if let Some(lease) = &record.lease {
        note("renewed_at", lease.renewed_at.to_stored());
        note("lost_leases", lease.losses.to_stored());
        note("overrun", lease.has_overrun.to_stored());
    }
    let replica = record.lease.as_ref().and_then(|lease| lease.replica.as_ref());
    for (key, text) in [("replica", replica), ("trigger_error", record.trigger_error.as_ref())] {
        // A text takes one note for each of its lines.
        let text = text.map(|text| storable(text));
        text.iter()
            .flat_map(|text| text.split('\n'))
            .for_each(|line| _ = write!(notes, "\n{key} {line}"));
    }
    notes
}

/// Adds the notes to a record that has been read from the other columns.
pub(super) fn decode(notes: Option<&str>, version: i64, record: &mut Record) {
    let notes =
        notes.filter(|notes| notes.split('\n').next() == Some(&format!("version {version}")));
    let notes = notes.unwrap_or_default();
    let text = |key| values(notes, key).map(str::to_owned).reduce(|text, line| text + "\n" + &line);
    record.planned_at = numbers(notes, "planned_at").next();
    record.requested_at = numbers(notes, "requested_at").take(record.requests as usize).collect();
    record.trigger_error = text("trigger_error");
    let Some(lease) = &mut record.lease else { return };
    lease.renewed_at = numbers(notes, "renewed_at").next();
    lease.replica = text("replica");
    lease.has_overrun = numbers(notes, "overrun").next().unwrap_or(false);
    lease.losses = numbers(notes, "lost_leases").next().unwrap_or_else(|| {
        // Without notes, an attempt that was given up in a stop before a loss counts as a loss too.
        let (attempt, last) = (lease.attempt, record.tally.last_run.as_ref());
        let was_lost = last.is_some_and(|run| run.outcome == JobOutcome::LeaseLost);
        let ended = attempt.number.saturating_sub(lease.since.is_some().into());
        if was_lost { ended.saturating_sub(attempt.failures) } else { 0 }
    });
}

/// An error's text is cut to this many bytes.
const MAX_TEXT: usize = 16 * 1024;

/// PostgreSQL's text cannot hold a NUL.
pub(super) fn storable(text: &str) -> String {
    let mut room = MAX_TEXT;
    let characters = text.chars().map(|c| if c == '\0' { char::REPLACEMENT_CHARACTER } else { c });
    characters
        .take_while(|c| room.checked_sub(c.len_utf8()).map(|left| room = left).is_some())
        .collect()
}

fn values<'a>(notes: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    notes.split('\n').filter_map(move |line| line.strip_prefix(key)?.strip_prefix(' '))
}

fn numbers<'a, T: Integer>(notes: &'a str, key: &'a str) -> impl Iterator<Item = T> {
    values(notes, key).filter_map(|value| T::from_stored(value.parse().ok()?))
}
