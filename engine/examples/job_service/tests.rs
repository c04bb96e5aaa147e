use crate::config::Config;
use crate::service::{Service, status};
use anyhow::Result;
use shardwheel::{Engine, JobOutcome, JobState, Jobs, VirtualEngine};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};
use tokio::runtime::Handle;
use tokio::task::yield_now;

const SECOND: Duration = Duration::from_secs(1);

/// A service in virtual time, and so without a store. Both its sets of jobs are the one returned.
fn start() -> (VirtualEngine, Jobs, Service) {
    let engine = Engine::builder().build_virtual(UNIX_EPOCH).unwrap();
    let jobs = Jobs::new(&engine).with_tokio(Handle::current());
    (engine, jobs.clone(), Service::new(jobs.clone(), jobs))
}

fn config(jobs: &str) -> Result<Config> {
    Ok(toml::from_str(&format!("grace = '1s'\n{jobs}"))?)
}

async fn pass(engine: &VirtualEngine, seconds: u32) {
    for _ in 0..seconds {
        engine.advance(SECOND);
        yield_now().await;
    }
}

#[tokio::test]
async fn the_sample_file_runs() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/job_service/jobs.toml");
    let (engine, jobs, mut service) = start();
    service.apply(Config::read(&path).unwrap()).unwrap();
    pass(&engine, 25).await;
    let runs: Vec<_> = jobs.list().iter().map(|job| (job.runs, job.failures)).collect();
    assert_eq!(runs, [(12, 0), (0, 0), (2, 0), (5, 0), (0, 0)]);

    let json: serde_json::Value = status(&jobs, &jobs).unwrap().parse().unwrap();
    assert_eq!(json["shared"][2]["last_run"]["outcome"], "succeeded");
    assert_eq!(json["shared"][4]["state"], "paused");
}

#[tokio::test]
async fn a_stop_waits_for_the_report_until_the_grace_is_over() {
    for (seconds, outcome) in [(11, JobOutcome::Cancelled), (13, JobOutcome::Succeeded)] {
        let (engine, jobs, mut service) = start();
        let report = "jobs.a = { task = 'send-report', every = '10s' }";
        service.apply(config(report).unwrap()).unwrap();
        pass(&engine, seconds - 1).await;
        engine.advance(SECOND / 2);
        let (stopped, ()) = tokio::join!(biased; service.stop(), pass(&engine, 9));
        assert_eq!(stopped.is_err(), outcome.is_failure());
        assert_eq!(jobs.list().remove(0).last_run.unwrap().outcome, outcome);
    }
}

#[tokio::test]
async fn a_reload_changes_only_what_the_file_changed() {
    let (engine, jobs, mut service) = start();
    let job = |name, more| format!("jobs.{name} = {{ task = 'heartbeat', every = '10s'{more} }}\n");
    let first = job("kept", "") + &job("paused", "") + &job("removed", "");
    service.apply(config(&first).unwrap()).unwrap();
    pass(&engine, 5).await;
    let broken = "jobs.zero = { task = 'heartbeat', every = '0s' }";
    assert!(service.apply(config(broken).unwrap()).is_err());
    assert_eq!(jobs.list().len(), 3);

    service.apply(config(&(job("kept", "") + &job("paused", ", paused = true"))).unwrap()).unwrap();
    pass(&engine, 5).await;
    let list: Vec<_> = jobs.list().iter().map(|job| (job.state, job.runs)).collect();
    assert_eq!(list, [(JobState::Active, 1), (JobState::Paused, 0)]);
}

#[cfg(unix)]
#[tokio::test]
async fn sighup_reloads_into_the_store_and_sigterm_stops() {
    use nix::sys::signal::{Signal, raise};

    let folder = tempfile::tempdir().unwrap();
    let (file, database) = (folder.path().join("jobs.toml"), folder.path().join("jobs.db"));
    let new_jobs = || Jobs::new(shardwheel::global());
    let shared = crate::with_store(new_jobs(), database.to_str().unwrap()).unwrap();
    let (service, signals) =
        (Service::new(shared.clone(), new_jobs()), crate::Signals::new().unwrap());
    let operator = async {
        std::fs::write(&file, "grace = '1m'\njobs.a = { task = 'heartbeat', every = '1h' }")
            .unwrap();
        raise(Signal::SIGHUP).unwrap();
        while shared.list().first().is_none_or(|job| job.next_run.is_none()) {
            shared.sync().await.unwrap();
            yield_now().await;
        }
        raise(Signal::SIGTERM).unwrap();
    };
    let both =
        async { tokio::join!(crate::serve(service, Config::default(), &file, signals), operator) };
    shardwheel::time::timeout(60 * SECOND, both).await.unwrap().0.unwrap();
    let stored = rusqlite::Connection::open(database).unwrap();
    let trigger =
        stored.query_one("SELECT current_trigger FROM shardwheel_jobs", [], |row| row.get(0));
    assert_eq!(trigger, Ok("every 1h; skip missed runs".to_owned()));
}

#[cfg(unix)]
#[tokio::test]
async fn the_start_fails_if_the_database_cannot_be_used() {
    let (folder, new_jobs) = (tempfile::tempdir().unwrap(), || Jobs::new(shardwheel::global()));
    let no_server = format!("postgres://user@/jobs?host={}", folder.path().display());
    let service = Service::new(crate::with_store(new_jobs(), &no_server).unwrap(), new_jobs());
    let signals = crate::Signals::new().unwrap();
    let served = crate::serve(service, Config::default(), folder.path(), signals).await;
    assert_eq!(served.unwrap_err().to_string(), "cannot use the database");
}

#[tokio::test]
async fn a_mistake_in_the_file_is_named() {
    for (settings, cause) in [
        ("", "in [jobs.a]: give either `cron` or `every`"),
        ("every = '1s'\ncron = '@daily'", "give either `cron` or `every`"),
        ("every = '1s'\nzone = 'UTC'", "`zone` goes with `cron`"),
        ("every = '0s'", "must not be zero"),
        ("every = '1s'\nretry = { pause = '1s' }", "missing field `attempts`"),
        ("every = '1 fortnight'", "fortnight"),
        ("evry = '1s'", "unknown field `evry`"),
        ("cron = '@daily'\nzone = 'Europe/Berln'", "Europe/Berln"),
    ] {
        let (_engine, _, mut service) = start();
        let result = config(&format!("[jobs.a]\ntask = 'heartbeat'\n{settings}"));
        let result = result.and_then(|config| service.apply(config));
        let error = format!("{:#}", result.unwrap_err());
        assert!(error.contains(cause), "{error}");
    }
}
