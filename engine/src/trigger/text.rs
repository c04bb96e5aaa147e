//! How the built-in triggers write a duration. Stores keep these texts, so the form is fixed.

use std::fmt;
use std::time::Duration;

const SECOND: u128 = 1_000_000_000;
const UNITS: [(&str, u128); 7] = [
    ("d", 86_400 * SECOND),
    ("h", 3_600 * SECOND),
    ("m", 60 * SECOND),
    ("s", SECOND),
    ("ms", 1_000_000),
    ("us", 1_000),
    ("ns", 1),
];

/// A duration such as `1h30m`, exact to the nanosecond.
pub(crate) struct Span(pub(crate) Duration);

#[cfg(feature = "jobs")]
impl Span {
    pub(crate) fn parse(mut text: &str) -> Option<Duration> {
        let mut total = 0u128;
        while !text.is_empty() {
            let (count, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
            let unit_len = rest.find(|c: char| c.is_ascii_digit()).unwrap_or(rest.len());
            let (_, nanos) = UNITS.into_iter().find(|(unit, _)| *unit == &rest[..unit_len])?;
            total = total.checked_add(nanos * u128::from(count.parse::<u64>().ok()?))?;
            text = &rest[unit_len..];
        }
        Some(Duration::new((total / SECOND).try_into().ok()?, (total % SECOND) as u32))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut left = self.0.as_nanos();
        if left == 0 {
            return f.write_str("0s");
        }
        for (unit, nanos) in UNITS {
            if left >= nanos {
                write!(f, "{}{unit}", left / nanos)?;
                left %= nanos;
            }
        }
        Ok(())
    }
}
