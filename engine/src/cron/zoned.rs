//! From matches on the calendar to instants, across changes of a zone's clocks.
//!
//! croner can do this too, but it drops a run whose gap ends on the next day, as in America/Nuuk.

use super::calendar::Calendar;
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{SignedDuration, Timestamp};

/// Each match once: at the end of a gap, or on the first pass of a repeated time.
pub(super) fn next_fixed_time(
    calendar: &Calendar,
    zone: &TimeZone,
    start: Timestamp,
) -> Option<Timestamp> {
    let mut civil = zone.to_datetime(start);
    loop {
        civil = calendar.next_after(civil)?;
        let ambiguous = zone.to_ambiguous_timestamp(civil);
        let earlier = ambiguous.earlier().ok()?;
        let run = match ambiguous.offset() {
            AmbiguousOffset::Gap { .. } => zone.following(earlier).next()?.timestamp(),
            _ => earlier,
        };
        if run > start {
            return Some(run);
        }
    }
}

/// Whenever the clock shows a match: never in a gap, and on both passes of a repeated time.
pub(super) fn next_on_the_clock(
    calendar: &Calendar,
    zone: &TimeZone,
    mut start: Timestamp,
) -> Option<Timestamp> {
    const SECOND: SignedDuration = SignedDuration::from_secs(1);
    // Search one stretch of constant offset at a time.
    loop {
        let first = start.checked_add(SECOND).ok()?;
        let offset = zone.to_offset(first);
        let run = offset.to_timestamp(calendar.next_after(offset.to_datetime(start))?).ok()?;
        match zone.following(first).next().map(|change| change.timestamp()) {
            Some(change) if change <= run => start = change - SECOND,
            _ => return Some(run),
        }
    }
}
