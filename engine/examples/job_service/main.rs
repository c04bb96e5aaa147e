//! A service whose replicas share the jobs of a TOML file. Start it several times:
//!
//! ```sh
//! cargo run --example job_service --features cron,postgres,serde,sqlite -- \
//!     engine/examples/job_service/jobs.toml
//! ```
//!
//! The replicas meet in `jobs.db`, or in PostgreSQL if `--database` is a URL. SIGHUP reloads the
//! file. Press Ctrl-C or send SIGTERM while a report is being sent, and the service waits for it.

mod config;
mod service;
mod signals;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result};
use clap::Parser;
use config::Config;
use postgres::NoTls;
use service::Service;
use shardwheel::store::{Postgres, Sqlite};
use shardwheel::{Engine, Jobs};
use signals::{Request, Signals};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::runtime::Runtime;

/// Runs the jobs of a TOML file until SIGTERM or Ctrl-C, and reloads it on SIGHUP.
#[derive(Parser)]
struct Arguments {
    /// The file, such as engine/examples/job_service/jobs.toml.
    config: PathBuf,
    /// A SQLite file, or a URL such as postgres://user@localhost/jobs.
    #[arg(long, default_value = "jobs.db")]
    database: String,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let config = Config::read(&arguments.config)?;
    let (engine, runtime) = (Engine::new()?, Runtime::new()?);
    let new_jobs = || Jobs::new(&engine).with_tokio(runtime.handle().clone());
    let service = Service::new(with_store(new_jobs(), &arguments.database)?, new_jobs());
    let result = runtime
        .block_on(async { serve(service, config, &arguments.config, Signals::new()?).await });

    // Dropping either would wait for a body that is stuck.
    engine.shutdown_timeout(Duration::from_secs(1));
    runtime.shutdown_timeout(Duration::from_secs(1));
    result
}

fn with_store(jobs: Jobs, database: &str) -> Result<Jobs> {
    let Some((scheme, rest)) = database.trim().split_once("://") else {
        return Ok(jobs.with_store(Sqlite::open(database)?));
    };
    let url = format!("{}://{rest}", scheme.to_ascii_lowercase());
    let mut config: postgres::Config = url.parse().context("--database is no PostgreSQL URL")?;
    let patience = Duration::from_secs(10);
    config.connect_timeout(patience).tcp_user_timeout(patience).keepalives_idle(patience);
    Ok(jobs.with_store(Postgres::new(move || config.connect(NoTls))))
}

async fn serve(
    mut service: Service,
    config: Config,
    file: &Path,
    mut signals: Signals,
) -> Result<()> {
    service.apply(config)?;
    service.sync().await?;
    while signals.next().await == Request::Reload {
        match Config::read(file).and_then(|config| service.apply(config)) {
            Ok(()) => println!("reloaded"),
            Err(error) => eprintln!("the reload failed: {error:#}"),
        }
    }
    println!("stopping");
    service.stop().await
}
