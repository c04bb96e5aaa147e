//! A service that reads its jobs from a TOML file, prints their status, and stops cleanly.
//!
//! ```sh
//! cargo run --example job_service --features cron,tokio -- engine/examples/job_service/jobs.toml
//! ```
//!
//! Press Ctrl-C or send SIGTERM while a report is being sent, and the service waits for it.

mod config;
mod service;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result};
use clap::Parser;
use config::Config;
use shardwheel::{Engine, Jobs};
use std::path::{Path, PathBuf};
use std::{fs, io};
use tokio::runtime::Handle;

/// Runs the jobs of a TOML file until SIGTERM or Ctrl-C.
#[derive(Parser)]
struct Arguments {
    /// The file, such as engine/examples/job_service/jobs.toml.
    config: PathBuf,
}

#[tokio::main]
async fn main() -> Result<()> {
    let config = read(&Arguments::parse().config)?;
    let engine = Engine::new()?;
    let jobs = Jobs::new(&engine).with_tokio(Handle::current());
    serve(&jobs, &config, stop_signal()?).await
}

fn read(path: &Path) -> Result<Config> {
    let read = || anyhow::Ok(toml::from_str(&fs::read_to_string(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

async fn serve(jobs: &Jobs, config: &Config, stop: impl Future) -> Result<()> {
    service::add_jobs(jobs, config)?;
    print!("{}", service::status_table(jobs));
    stop.await;
    println!("stopping");
    let stopped = jobs.stop(config.grace.0).await;
    print!("{}", service::status_table(jobs));
    Ok(stopped?)
}

/// Listens from this call on, so that a signal during the start is not missed.
#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await })
}
