//! The tasks, and the jobs that the configuration makes of them.

use crate::config::{Config, JobConfig, Task};
use anyhow::{Context, Result};
use humantime::format_rfc3339_seconds;
use shardwheel::{Engine, Jobs, Tick};
use std::time::{Duration, SystemTime};
use std::{env, fs, io};

pub struct Service {
    /// Each run is made by one replica.
    shared: Jobs,
    /// Each replica makes every run.
    own: Jobs,
    config: Config,
}

impl Service {
    pub fn new(shared: Jobs, own: Jobs) -> Self {
        Self { shared, own, config: Config::default() }
    }

    /// Serves the start and each reload. A job whose settings are the same is not disturbed.
    pub fn apply(&mut self, config: Config) -> Result<()> {
        // Trying the file on jobs that never run finds every mistake before anything has changed.
        let engine = Engine::builder().build_virtual(SystemTime::now())?;
        let trial = Jobs::new(&engine).with_spawner(drop);
        for (name, job) in &config.jobs {
            self.define(&trial, name, job).with_context(|| format!("in [jobs.{name}]"))?;
        }

        for (name, old) in &self.config.jobs {
            let new = config.jobs.get(name).filter(|new| new.every_replica == old.every_replica);
            let Some(job) = self.set_of(old).get(name) else { continue };
            // An operator's pause stands until the file's own setting changes.
            match new.map(|new| (old.paused, new.paused)) {
                None => _ = job.remove(),
                Some((false, true)) => _ = job.pause(),
                Some((true, false)) => _ = job.resume(),
                Some(_) => {}
            }
        }
        self.config = config;
        self.config.jobs.iter().try_for_each(|(name, job)| {
            self.define(self.set_of(job), name, job).with_context(|| format!("in [jobs.{name}]"))
        })
    }

    /// Waits until the store has the jobs.
    pub async fn sync(&self) -> Result<()> {
        self.shared.sync().await.context("cannot use the database")
    }

    pub async fn stop(self) -> Result<()> {
        let grace = self.config.grace.0;
        let (shared, own) = tokio::join!(self.shared.stop(grace), self.own.stop(grace));
        println!("{}", status(&self.shared, &self.own)?);
        Ok(shared.and(own)?)
    }

    fn set_of(&self, job: &JobConfig) -> &Jobs {
        if job.every_replica { &self.own } else { &self.shared }
    }

    fn define(&self, jobs: &Jobs, name: &str, config: &JobConfig) -> Result<()> {
        let mut job = jobs.job(name, config.trigger()?).replace();
        if let Some(limit) = config.timeout {
            job = job.timeout(limit.0);
        }
        if let Some(retry) = config.retry() {
            job = job.retry(retry);
        }
        if config.paused {
            job = job.paused();
        }
        match config.task {
            Task::CountTemporaryFiles => job.run(|_| count_temporary_files()),
            Task::Heartbeat => job.run(|_| println!("alive")),
            Task::PrintStatus => {
                let (shared, own) = (self.shared.clone(), self.own.clone());
                job.run(move |_| status(&shared, &own).map(|json| println!("{json}")))
            }
            Task::SendReport => job.run_async(send_report),
        }?;
        Ok(())
    }
}

/// One line of JSON.
pub fn status(shared: &Jobs, own: &Jobs) -> serde_json::Result<String> {
    serde_json::to_string(&serde_json::json!({ "shared": shared.list(), "own": own.list() }))
}

fn count_temporary_files() -> io::Result<()> {
    println!("{} temporary files", fs::read_dir(env::temp_dir())?.count());
    Ok(())
}

/// The sleep stands for a request to a mail server, which would drop a second one with the same key.
async fn send_report(tick: Tick) {
    let key = format_rfc3339_seconds(tick.scheduled_wall());
    println!("sending the report for {key}, attempt {}", tick.attempt());
    shardwheel::time::sleep(Duration::from_secs(3)).await;
    println!("sent the report for {key}");
}
