//! The tasks, and the jobs that the configuration makes of them.

use crate::config::{Config, JobConfig, Task};
use anyhow::{Context, Result, ensure};
use humantime::format_rfc3339_seconds;
use shardwheel::{JobStatus, Jobs};
use std::time::Duration;
use std::{env, fs, io};

pub fn add_jobs(jobs: &Jobs, config: &Config) -> Result<()> {
    config.jobs.iter().try_for_each(|(name, job)| {
        add_job(jobs, name, job).with_context(|| format!("in [jobs.{name}]"))
    })
}

fn add_job(jobs: &Jobs, name: &str, config: &JobConfig) -> Result<()> {
    let is_async = config.task == Task::SendReport;
    ensure!(is_async || config.timeout.is_none(), "only an async task can have a `timeout`");
    let trigger = config.trigger()?;
    let job = match config.task {
        Task::CountTemporaryFiles => jobs.add(name, trigger, |_| count_temporary_files()),
        Task::Heartbeat => jobs.add(name, trigger, |_| println!("alive")),
        Task::PrintStatus => {
            let all = jobs.clone();
            jobs.add(name, trigger, move |_| print!("{}", status_table(&all)))
        }
        Task::SendReport => {
            let limit = config.timeout.map_or(Duration::MAX, |limit| limit.0);
            jobs.add_async_with_timeout(name, trigger, limit, |_| send_report())
        }
    }?;
    if config.paused {
        job.pause();
    }
    Ok(())
}

fn count_temporary_files() -> io::Result<()> {
    println!("{} temporary files", fs::read_dir(env::temp_dir())?.count());
    Ok(())
}

/// The sleep stands for a request to a mail server.
async fn send_report() {
    println!("sending the report");
    shardwheel::time::sleep(Duration::from_secs(3)).await;
    println!("report sent");
}

pub fn status_table(jobs: &Jobs) -> String {
    let header = row(["JOB", "STATE", "NEXT RUN", "RUNS", "FAILED", "LAST RUN"]);
    jobs.list().iter().map(status_row).fold(header, |table, row| table + &row)
}

fn status_row(job: &JobStatus) -> String {
    let state = if job.running_since.is_some() { "running" } else { &job.state.to_string() };
    let next = job.next_run.map_or("-".into(), |time| format_rfc3339_seconds(time).to_string());
    let last = job.last_run.as_ref().map_or("-".into(), |run| {
        format!("{:.0?} late, took {:.0?}, {}", run.lateness, run.duration, run.outcome)
    });
    row([&job.name, state, &next, &job.runs.to_string(), &job.failures.to_string(), &last])
}

fn row([name, state, next, runs, failures, last]: [&str; 6]) -> String {
    format!("{name:<14} {state:<8} {next:<20} {runs:>5} {failures:>6}  {last}\n")
}
