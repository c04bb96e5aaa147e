//! The TOML file, which says when each task runs.

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Deserializer, de};
use shardwheel::{Cron, FixedRate, MissedRuns, Retry, Trigger};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

#[derive(Default, Deserialize)]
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
    retry: Option<RetryConfig>,
    #[serde(default)]
    pub paused: bool,
    #[serde(default)]
    pub every_replica: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct RetryConfig {
    pause: Span,
    attempts: u32,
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

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || anyhow::Ok(toml::from_str(&fs::read_to_string(path)?)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }
}

impl JobConfig {
    pub fn retry(&self) -> Option<Retry> {
        self.retry.map(|retry| Retry::exponential(retry.pause.0, retry.attempts).jitter())
    }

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
