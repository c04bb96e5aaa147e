//! Time zones by name, by offset and from the system.

use super::error::Problem;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use std::path::Path;
use std::sync::Arc;
use std::{env, io};

/// Says where the rules come from. They are looked up for each run, since they can change.
#[derive(Clone)]
pub(super) enum Zone {
    System,
    Named(Arc<str>),
    /// An offset or a POSIX rule, which no database can change.
    Literal(Arc<str>, TimeZone),
}

impl Zone {
    /// As Java reads a zone: `GMT+8` is east of Greenwich.
    pub(super) fn from_id(id: &str) -> Result<Self, Problem> {
        let upper = id.to_ascii_uppercase();
        let offset = ["GMT", "UTC", "UT"].iter().find_map(|prefix| upper.strip_prefix(prefix));
        let zone = Self::named(id).or_else(|| Self::offset(offset.unwrap_or(&upper)));
        zone.ok_or_else(|| Problem::UnknownZone(id.into()))
    }

    /// As POSIX reads the `TZ` variable: `GMT+8` is west of Greenwich. A bare `+08:00` is east.
    pub(super) fn from_variable(value: &str) -> Result<Self, Problem> {
        let posix = || Some(Self::Literal(value.into(), TimeZone::posix(value).ok()?));
        let zone = Self::named(value).or_else(|| Self::offset(value)).or_else(posix);
        zone.ok_or_else(|| Problem::UnknownZone(value.into()))
    }

    fn named(name: &str) -> Option<Self> {
        Some(Self::Named(look_up(name)?.iana_name()?.into()))
    }

    fn offset(text: &str) -> Option<Self> {
        const MAX_MINUTES: i32 = 18 * 60;
        let text = if text == "Z" { "+00" } else { text };
        let (sign, digits) = text.split_at_checked(1).filter(|(sign, _)| "+-".contains(sign))?;
        // jiff wants two digits for the hour.
        let padding = if digits.split(':').next()?.len() % 2 == 1 { "0" } else { "" };
        let zone =
            DateTimeParser::new().parse_time_zone(format!("{sign}{padding}{digits}")).ok()?;
        let seconds = zone.to_fixed_offset().ok()?.seconds().abs();
        let minutes = Some(seconds / 60).filter(|&m| m <= MAX_MINUTES && seconds % 60 == 0)?;
        Some(Self::Literal(format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60).into(), zone))
    }

    /// A text that `from_variable` reads back. The system's zone has none.
    pub(super) fn name(&self) -> Option<&str> {
        match self {
            Self::System => None,
            Self::Named(name) | Self::Literal(name, _) => Some(name),
        }
    }

    /// The rules as they are now, if they can be read.
    pub(super) fn rules(&self) -> Option<TimeZone> {
        match self {
            Self::System => system(),
            Self::Named(name) => look_up(name),
            Self::Literal(_, zone) => Some(zone.clone()),
        }
    }
}

/// The system's database is the one that gets updates, but many leave out names like `US/Eastern`.
fn look_up(name: &str) -> Option<TimeZone> {
    let zone = TimeZone::get(name).or_else(|_| TimeZoneDatabase::bundled().get(name));
    zone.ok().filter(|zone| !zone.is_unknown())
}

/// With no zone set at all, a system is on UTC. A broken setting must not pass for that.
fn system() -> Option<TimeZone> {
    let is_unset =
        || cfg!(unix) && env::var_os("TZ").is_none() && is_absent(Path::new("/etc/localtime"));
    let zone = TimeZone::try_system().ok().filter(|zone| !zone.is_unknown());
    zone.or_else(named_by_variable).or_else(|| is_unset().then_some(TimeZone::UTC))
}

/// jiff looks the `TZ` variable up in the system's database alone, which may lack the name.
fn named_by_variable() -> Option<TimeZone> {
    let value = env::var("TZ").ok()?;
    look_up(value.trim_start_matches(':').rsplit("zoneinfo/").next()?)
}

fn is_absent(path: &Path) -> bool {
    path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}

#[cfg(all(test, unix))]
mod tests {
    #[test]
    fn a_dangling_link_is_a_setting() {
        let folder = tempfile::tempdir().unwrap();
        let localtime = folder.path().join("localtime");
        assert!(super::is_absent(&localtime));
        std::os::unix::fs::symlink("nowhere", &localtime).unwrap();
        assert!(!super::is_absent(&localtime));
    }
}
