//! The TOML file, which says when each task runs.

use anyhow::{Result, bail};
use serde::{Deserialize, Deserializer, de};
use shardwheel::{Cron, FixedRate, MissedRuns, Trigger};
use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub grace: Span,
    pub jobs: BTreeMap<String, JobConfig>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JobConfig {
    pub task: Task,
    cron: Option<String>,
    zone: Option<String>,
    every: Option<Span>,
    #[serde(default)]
    jitter: Span,
    pub timeout: Option<Span>,
    #[serde(default)]
    pub paused: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    CountTemporaryFiles,
    Heartbeat,
    PrintStatus,
    SendReport,
}

/// A duration that is written as `500ms` or `1h 30m`.
#[derive(Clone, Copy, Default)]
pub struct Span(pub Duration);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        humantime::parse_duration(text.trim()).map(Self).map_err(de::Error::custom)
    }
}

impl JobConfig {
    pub fn trigger(&self) -> Result<impl Trigger> {
        let trigger: Box<dyn Trigger> = match (&self.cron, &self.zone, self.every) {
            (Some(cron), None, None) => Box::new(Cron::parse(cron)?),
            (Some(cron), Some(zone), None) => Box::new(Cron::parse(cron)?.in_zone(zone)?),
            (None, None, Some(Span(period))) => {
                Box::new(FixedRate::new(period, period).missed_runs(MissedRuns::Skip))
            }
            (None, Some(_), Some(_)) => bail!("`zone` goes with `cron`, not with `every`"),
            _ => bail!("give either `cron` or `every`"),
        };
        Ok(trigger.jitter(self.jitter.0))
    }
}
