//! Builds a built-in trigger from its text, so that a replica can follow another's choice.

use crate::trigger::{FixedDelay, FixedRate, MissedRuns, Span, Trigger};
use std::time::{Duration, UNIX_EPOCH};

pub(super) const MAX_BYTES: usize = 4096;

/// Reads a stored text. Only the exact form counts, so nothing that was merely like it is taken for it.
pub(super) fn parse_exact(text: &str) -> Option<Box<dyn Trigger>> {
    parse(text).ok().filter(|trigger| trigger.text().as_deref() == Some(text))
}

/// Reads a text as a person types it, in any letter case and with any spaces. The error names the cause.
pub(super) fn parse(text: &str) -> Result<Box<dyn Trigger>, String> {
    if text.len() > MAX_BYTES {
        return Err(format!("it is longer than {MAX_BYTES} bytes"));
    }
    let (base, options) = text.split_once(';').unwrap_or((text, ""));
    let options: Vec<_> = options.split(';').map(tidy).filter(|part| !part.is_empty()).collect();
    let mut options = options.iter().map(String::as_str).peekable();
    let words = tidy(base);
    let mut first_or = |period| match options.next_if(|part| part.starts_with("first after")) {
        Some(part) => span(part.trim_start_matches("first after")),
        None => Ok(period),
    };
    let base: Box<dyn Trigger> = if let Some(period) = words.strip_prefix("every") {
        let period = span(period)?;
        let rate = FixedRate::new(first_or(period)?, period);
        Box::new(
            match options.next_if(|&it| it == "skip missed runs" || it == "delay missed runs") {
                Some("skip missed runs") => rate.missed_runs(MissedRuns::Skip),
                Some(_) => rate.missed_runs(MissedRuns::Delay),
                None => rate,
            },
        )
    } else if let Some(delay) = words.strip_prefix("fixed delay") {
        let delay = span(delay)?;
        Box::new(FixedDelay::new(first_or(delay)?, delay))
    } else {
        cron(base)?
    };
    options.try_fold(base, wrap)
}

fn tidy(part: &str) -> String {
    part.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

fn wrap(inner: Box<dyn Trigger>, part: &str) -> Result<Box<dyn Trigger>, String> {
    Ok(if let Some(max) = part.strip_prefix("jitter") {
        Box::new(inner.jitter(span(max)?))
    } else if let Some(runs) = part.strip_prefix("take").map(str::trim) {
        Box::new(inner.take(runs.parse().map_err(|_| format!("{runs:?} is not a number of runs"))?))
    } else if let Some(end) = part.strip_prefix("until unix time") {
        Box::new(inner.until(UNIX_EPOCH.checked_add(span(end)?).ok_or("its end is too far ahead")?))
    } else if part == "stop on panic" {
        Box::new(inner.stop_on_panic())
    } else {
        return Err(format!(
            "{part:?} is unknown or out of place. The parts are \"first after D\", \"skip missed runs\" \
             or \"delay missed runs\", and then \"jitter D\", \"take N\", \"until Unix time D\" or \"stop on panic\""
        ));
    })
}

fn span(text: &str) -> Result<Duration, String> {
    // A space between two digits must not join them.
    let words: Vec<_> = text.split_whitespace().collect();
    let is_digit = |c: char| c.is_ascii_digit();
    let splits_a_number =
        words.windows(2).any(|two| two[0].ends_with(is_digit) && two[1].starts_with(is_digit));
    Span::parse(&words.concat()).filter(|_| !words.is_empty() && !splits_a_number).ok_or_else(
        || {
            format!(
                "{:?} is not a duration such as 1h30m, in the units d, h, m, s, ms, us and ns",
                text.trim()
            )
        },
    )
}

#[cfg(feature = "cron")]
fn cron(text: &str) -> Result<Box<dyn Trigger>, String> {
    let cron = crate::cron::Cron::parse(text);
    let explain =
        |error| format!("it starts with neither \"every\" nor \"fixed delay\", and {error}");
    Ok(Box::new(cron.map_err(explain)?))
}

#[cfg(not(feature = "cron"))]
fn cron(_: &str) -> Result<Box<dyn Trigger>, String> {
    Err("it starts with neither \"every\" nor \"fixed delay\", and the `cron` feature is off"
        .into())
}
