use super::error::Problem;
use super::{Cron, CronError};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Writes the text of [`Display`](std::fmt::Display), which includes the zone.
impl Serialize for Cron {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Reads a string with [`Cron::parse`]. It also reads a text such as `* /5 * * * *`, which `parse`
/// refuses, since version 0.2 may have stored it.
impl<'de> Deserialize<'de> for Cron {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let cron = match Self::parse(&text) {
            Err(CronError(Problem::SplitStep(_, Some(dialect)))) => Self::parse_as(&text, dialect),
            cron => cron,
        };
        cron.map_err(de::Error::custom)
    }
}
