//! Rebuilds a built-in trigger from its text, so that a replica can follow another's choice.

use crate::trigger::{FixedDelay, FixedRate, MissedRuns, Span, Trigger};
use std::time::UNIX_EPOCH;

pub(super) const MAX_BYTES: usize = 4096;

pub(super) fn parse(text: &str) -> Option<Box<dyn Trigger>> {
    if text.len() > MAX_BYTES {
        return None;
    }
    let mut parts = text.split("; ").peekable();
    let base = parts.next()?;
    let first = match parts.next_if(|part| part.starts_with("first after ")) {
        Some(part) => Some(Span::parse(part.strip_prefix("first after ")?)?),
        None => None,
    };
    let base: Box<dyn Trigger> = if let Some(period) = base.strip_prefix("every ") {
        let period = Span::parse(period)?;
        let missed_runs = match parts.next_if(|part| part.ends_with(" missed runs")) {
            Some("skip missed runs") => MissedRuns::Skip,
            Some(_) => MissedRuns::Delay,
            None => MissedRuns::Burst,
        };
        Box::new(FixedRate::new(first.unwrap_or(period), period).missed_runs(missed_runs))
    } else if let Some(delay) = base.strip_prefix("fixed delay ") {
        let delay = Span::parse(delay)?;
        Box::new(FixedDelay::new(first.unwrap_or(delay), delay))
    } else {
        cron(base)?
    };
    // Only the exact form counts, so nothing that was merely like it is taken for it.
    parts.try_fold(base, wrap).filter(|trigger| trigger.text().as_deref() == Some(text))
}

fn wrap(inner: Box<dyn Trigger>, part: &str) -> Option<Box<dyn Trigger>> {
    Some(match part.rsplit_once(' ')? {
        ("jitter", max) => Box::new(inner.jitter(Span::parse(max)?)),
        ("take", runs) => Box::new(inner.take(runs.parse().ok()?)),
        ("until Unix time", end) => {
            Box::new(inner.until(UNIX_EPOCH.checked_add(Span::parse(end)?)?))
        }
        ("stop on", "panic") => Box::new(inner.stop_on_panic()),
        _ => return None,
    })
}

#[cfg(feature = "cron")]
fn cron(text: &str) -> Option<Box<dyn Trigger>> {
    Some(Box::new(crate::cron::Cron::parse(text).ok()?))
}

#[cfg(not(feature = "cron"))]
fn cron(_: &str) -> Option<Box<dyn Trigger>> {
    None
}
