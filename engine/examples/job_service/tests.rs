use crate::config::Config;
use crate::service::{add_jobs, status_table};
use crate::{read, serve};
use anyhow::Result;
use shardwheel::{Engine, JobOutcome, JobState, Jobs, VirtualEngine};
use std::future::ready;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};
use tokio::runtime::Handle;
use tokio::task::yield_now;

const SECOND: Duration = Duration::from_secs(1);

fn start() -> (VirtualEngine, Jobs) {
    let engine = Engine::builder().build_virtual(UNIX_EPOCH).unwrap();
    let jobs = Jobs::new(&engine).with_tokio(Handle::current());
    (engine, jobs)
}

async fn pass(engine: &VirtualEngine, seconds: u32) {
    for _ in 0..seconds {
        engine.advance(SECOND);
        yield_now().await;
    }
}

/// A report at second 10, which takes three.
fn one_report(grace: &str) -> Config {
    toml::from_str(&format!(
        "grace = '{grace}'\njobs.a = {{ task = 'send-report', every = '10s' }}"
    ))
    .unwrap()
}

/// Serves until `stop`, which is given one second into the report.
async fn stop_during_a_report(
    grace: &str,
    signal: impl Future,
    stop: impl FnOnce(),
) -> (Result<()>, JobOutcome) {
    let ((engine, jobs), config) = (start(), one_report(grace));
    let operator = async {
        yield_now().await;
        pass(&engine, 11).await;
        stop();
        while jobs.list()[0].state != JobState::Stopped {
            yield_now().await;
        }
        pass(&engine, 30).await;
    };
    let (result, ()) = tokio::join!(serve(&jobs, &config, signal), operator);
    let status = jobs.list().remove(0);
    assert_eq!(status.runs, 1);
    (result, status.last_run.unwrap().outcome)
}

#[tokio::test]
async fn the_sample_file_runs() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/job_service/jobs.toml");
    let (engine, jobs) = start();
    add_jobs(&jobs, &read(&path).unwrap()).unwrap();
    pass(&engine, 25).await;
    let runs: Vec<_> = jobs.list().iter().map(|job| (job.runs, job.failures)).collect();
    assert_eq!(runs, [(12, 0), (0, 0), (2, 0), (5, 0), (0, 0)]);

    let table = status_table(&jobs);
    let rows: Vec<_> =
        table.lines().map(|row| Vec::from_iter(row.split_whitespace()).join(" ")).collect();
    assert_eq!(rows[3], "report active 1970-01-01T00:00:30Z 2 0 0ns late, took 3s, succeeded");
    assert_eq!(rows[5], "weekly-report paused - 0 0 -");
}

#[cfg(unix)]
#[tokio::test]
async fn sigterm_lets_the_report_finish() {
    use nix::sys::signal::{Signal, raise};

    let signal = crate::stop_signal().unwrap();
    let terminate = || raise(Signal::SIGTERM).unwrap();
    let (result, outcome) = stop_during_a_report("10s", signal, terminate).await;
    result.unwrap();
    assert_eq!(outcome, JobOutcome::Succeeded);
}

#[tokio::test]
async fn a_report_that_outlasts_the_grace_is_an_error() {
    let (stop, signal) = tokio::sync::oneshot::channel();
    let (result, outcome) = stop_during_a_report("0s", signal, || stop.send(()).unwrap()).await;
    assert_eq!(result.unwrap_err().to_string(), "these jobs were still running at the deadline: a");
    assert_eq!(outcome, JobOutcome::Cancelled);
}

#[tokio::test]
async fn a_mistake_in_the_file_is_named() {
    for (settings, cause) in [
        ("", "in [jobs.a]: give either `cron` or `every`"),
        ("every = '1s'\ncron = '@daily'", "give either `cron` or `every`"),
        ("every = '1s'\nzone = 'UTC'", "`zone` goes with `cron`"),
        ("every = '0s'", "must not be zero"),
        ("every = '1s'\ntimeout = '1s'", "only an async task"),
        ("every = '1 fortnight'", "fortnight"),
        ("evry = '1s'", "unknown field `evry`"),
        ("cron = '@daily'\nzone = 'Europe/Berln'", "Europe/Berln"),
    ] {
        let text = format!("grace = '1s'\n[jobs.a]\ntask = 'heartbeat'\n{settings}");
        let (_engine, jobs) = start();
        let result = async { serve(&jobs, &toml::from_str(&text)?, ready(())).await }.await;
        let error = format!("{:#}", result.unwrap_err());
        assert!(error.contains(cause), "{error}");
    }
}
