//! A client operates the jobs from outside, and replicas share their runs.

use crate::database::on_both;
use crate::{HOUR, LEASE, PATIENCE, eventually, millis};
use shardwheel::store::ClientErrorKind::{InvalidTrigger, NotRunning, UnknownJob};
use shardwheel::{FixedRate, JobOutcome, JobState, Tick};
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

fn at_once() -> FixedRate {
    FixedRate::new(Duration::ZERO, HOUR)
}

#[test]
fn a_client_operates_a_job_and_runs_none() {
    on_both(|database| {
        let start = || {
            let replica = database.replica();
            replica.0.add("a", FixedRate::new(HOUR, HOUR), |_| ()).unwrap();
            replica.sync();
            replica
        };
        let (declared, client) = (start().job().status(), database.client());
        assert_eq!(client.list().unwrap(), [declared]);
        client.run_now("a").unwrap();
        client.reschedule("a", " Fixed  Delay 2H ;take 3\r\n").unwrap();
        let status = client.list().unwrap().remove(0);
        assert_eq!(
            (status.queued_runs, status.runs, status.trigger.unwrap()),
            (1, 0, "fixed delay 2h; take 3".into())
        );
        assert!(status.next_run > Some(SystemTime::now() + HOUR));

        client.pause("a").unwrap();
        let replica = start();
        eventually(|| replica.job().status().runs == 1);
        assert_eq!(replica.job().status().state, JobState::Paused);
        client.resume("a").unwrap();
        assert_eq!(replica.job().status().next_run, status.next_run);
        drop(replica);
        client.forget("a").unwrap();
        assert_eq!(client.list().unwrap(), []);
    });
}

#[test]
fn a_bad_name_or_text_is_an_error_and_changes_nothing() {
    on_both(|database| {
        let replica = database.replica();
        replica.0.add("a", FixedRate::new(HOUR, HOUR), |_| ()).unwrap();
        replica.sync();
        let (client, version) =
            (database.client(), || database.integer("SELECT max(version) FROM shardwheel_jobs"));
        let before = version();
        for name in ["b", "", "a\0", "a' OR 'a' = 'a"] {
            let calls = [
                client.pause(name),
                client.resume(name),
                client.run_now(name),
                client.reschedule(name, "every 1h"),
                client.abandon(name),
                client.forget(name),
            ];
            assert_eq!(calls.map(|result| result.unwrap_err().kind()), [UnknownJob; 6]);
        }
        let long = "every 1h; ".repeat(100_000);
        for text in [
            "",
            "every",
            "every 0s",
            "every 1 5m",
            "hourly",
            "0 0 30 2 *",
            "every 1h; take 0",
            "every 1h; twice",
            &long,
        ] {
            let error = client.reschedule("a", text).unwrap_err();
            assert!(error.kind() == InvalidTrigger && error.to_string().len() < 1_000, "{error}");
        }
        assert_eq!(client.abandon("a").unwrap_err().kind(), NotRunning);
        assert_eq!((version(), client.list().unwrap().len()), (before, 1));
    });
}

#[test]
fn a_hung_run_shows_on_every_replica_and_keeps_its_lease_until_it_is_abandoned() {
    on_both(|database| {
        let [hung, other] = [(); 2].map(|()| database.replica_with_lease(LEASE));
        let ((report, reports), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
        let jobs = hung
            .0
            .clone()
            .with_replica_name("web 1\nrack 2")
            .on_failure(move |_, it| _ = report.send(it.clone()));
        jobs.job("a", at_once()).timeout(millis(1)).run(move |_| released.recv()).unwrap();
        assert_eq!(reports.recv_timeout(PATIENCE), Ok(JobOutcome::TimedOut));
        let job = other.0.add("a", at_once(), |_| ()).unwrap();
        eventually(|| job.status().consecutive_failures == 1);
        assert!(job.run_now());
        std::thread::sleep(2 * LEASE);
        let status = job.status();
        assert_eq!((status.runs, status.running_on.as_deref()), (0, Some("web 1\nrack 2")));
        assert!(status.error.unwrap().contains("past its time limit"));

        database.client().abandon("a").unwrap();
        eventually(|| job.status().last_success.is_some());
        release.send(()).unwrap();
        drop(hung);
        let status = database.client().list().unwrap().remove(0);
        assert_eq!((status.runs, status.failures, status.error), (2, 1, None));
    });
}

#[test]
fn max_running_leaves_the_rest_to_other_replicas() {
    on_both(|database| {
        let (started, starts) = mpsc::channel();
        let start = |name: &'static str, limit| {
            let (replica, started) = (database.replica(), started.clone());
            let body = move |tick: &Tick| {
                started.send(name).unwrap();
                futures_executor::block_on(tick.stopping());
            };
            let jobs = replica.0.clone().max_running(limit).with_replica_name(name);
            (0..5).for_each(|job| _ = jobs.add(job.to_string(), at_once(), body.clone()).unwrap());
            replica
        };
        let next_starts =
            |count| (0..count).map(|_| starts.recv_timeout(PATIENCE).unwrap()).collect::<Vec<_>>();
        let small = start("small", 2);
        assert_eq!(next_starts(2), ["small"; 2]);
        assert_eq!(
            small.sync().0.list().iter().filter(|job| job.running_since.is_some()).count(),
            2
        );
        let _large = start("large", 9);
        assert_eq!(next_starts(3), ["large"; 3]);
    });
}

#[test]
fn a_replica_at_its_limit_runs_the_rest_as_its_runs_end() {
    on_both(|database| {
        let (replica, alone) = (database.replica(), std::sync::Arc::new(std::sync::Mutex::new(())));
        let jobs = replica.0.clone().max_running(1);
        for name in 0..20 {
            let alone = alone.clone();
            let body = move |_: &Tick| {
                alone.try_lock().map(|_held| std::thread::sleep(millis(2))).map_err(|_| "not alone")
            };
            jobs.add(name.to_string(), at_once(), body).unwrap();
        }
        eventually(|| jobs.list().iter().all(|job| job.runs == 1));
        assert!(jobs.list().iter().all(|job| job.failures == 0));
    });
}
