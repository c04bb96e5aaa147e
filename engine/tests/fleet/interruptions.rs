//! Pauses, stops and a database that refuses writes lose no work, and hide none that is undone.

use crate::database::on_both;
use crate::{HOUR, LEASE, PATIENCE, eventually, millis, server};
use shardwheel::{FixedRate, Retry, Tick, Trigger};
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};
use std::{future, thread};

fn at_once() -> FixedRate {
    FixedRate::new(Duration::ZERO, HOUR)
}

#[test]
fn a_pause_holds_a_retry_until_the_resume() {
    on_both(|database| {
        let replica = database.replica();
        let jobs = replica.0.clone().on_failure(|job, _| _ = job.pause());
        let job = jobs.job("a", at_once()).retry(Retry::exponential(Duration::ZERO, 2));
        let job = job.run(|tick| if tick.attempt() == 1 { Err("down") } else { Ok(()) }).unwrap();
        eventually(|| job.status().state == shardwheel::JobState::Paused);
        assert_eq!(replica.job().status().runs, 1);
        job.resume();
        eventually(|| job.status().last_success.is_some());
    });
}

#[test]
fn an_attempt_that_is_given_up_in_a_stop_uses_up_no_retry() {
    on_both(|database| {
        let (report, attempts) = mpsc::channel();
        let body = move |tick: &Tick| {
            report.send(tick.attempt()).unwrap();
            if tick.attempt() == 1 {
                futures_executor::block_on(tick.stopping());
            }
            Err::<(), _>("down")
        };
        let start = || {
            let replica = database.replica();
            let job = replica.0.job("a", at_once()).retry(Retry::exponential(millis(1), 2));
            job.run(body.clone()).unwrap();
            replica
        };
        let first = start();
        assert_eq!(attempts.recv_timeout(PATIENCE), Ok(1));
        drop(first);
        let second = start();
        eventually(|| second.job().status().runs == 3);
        assert_eq!(second.job().status().next_retry, None);
        assert_eq!(attempts.try_iter().collect::<Vec<_>>(), [2, 3]);
    });
}

#[test]
fn a_run_that_is_dropped_at_the_end_of_the_grace_is_saved_before_the_stop_returns() {
    on_both(|database| {
        let (replica, (started, has_started)) = (database.replica(), mpsc::channel());
        let jobs = replica.0.clone();
        let jobs = jobs.with_spawner(|run| drop(thread::spawn(|| futures_executor::block_on(run))));
        let body = move |_| {
            started.send(()).unwrap();
            future::pending::<()>()
        };
        jobs.job("a", at_once()).run_async(body).unwrap();
        has_started.recv_timeout(PATIENCE).unwrap();
        let (start, error) = (Instant::now(), jobs.stop(Duration::ZERO).wait().unwrap_err());
        assert_eq!(error.names(), ["a"]);
        if error.unsaved().is_empty() {
            assert_eq!(database.integer("SELECT count(running_since) FROM shardwheel_jobs"), 0);
        } else {
            assert!(start.elapsed() >= millis(2000), "the stop did not wait for the store");
        }
    });
}

#[test]
fn a_stop_tells_unsaved_changes_from_running_jobs() {
    on_both(|database| {
        let replica = database.replica();
        replica.0.add("a", FixedRate::new(HOUR, HOUR), |_| ()).unwrap();
        let job = replica.job();
        database.locked_during(|| {
            job.pause();
            let error = replica.0.stop(Duration::ZERO).wait().unwrap_err();
            assert_eq!((error.names(), error.unsaved()), (&[][..], &["a".to_owned()][..]));
            assert!(
                error.to_string().starts_with("these jobs have changes that were not saved: a")
            );
        });
    });
}

#[test]
fn an_outage_that_began_with_a_save_lasts_until_a_save_succeeds() {
    on_both(|database| {
        let (replica, (report, reports)) = (database.replica(), mpsc::channel());
        let jobs = replica.0.clone().on_failure(move |_, failure| _ = report.send(failure.clone()));
        let job = jobs.add("a", FixedRate::new(HOUR, HOUR).jitter(HOUR), |_| ()).unwrap();
        replica.sync();
        let [refuse, allow] = match database.server {
            Some(_) => [
                "ALTER TABLE shardwheel_jobs ADD CONSTRAINT refuse CHECK (false) NOT VALID",
                "ALTER TABLE shardwheel_jobs DROP CONSTRAINT refuse",
            ],
            None => [
                "CREATE TRIGGER refuse BEFORE UPDATE ON shardwheel_jobs
                 BEGIN SELECT RAISE(ABORT, 'refused'); END",
                "DROP TRIGGER refuse",
            ],
        };
        // The claim fails, and then the jitter puts it off, so that nothing is left to save.
        let now = crate::replica::nanos(SystemTime::now() + millis(300));
        database.execute(&format!(
            "BEGIN; UPDATE shardwheel_jobs SET version = 0, next_start = {now},
                 next_scheduled = {now} - next_window; {refuse}; COMMIT"
        ));
        reports.recv_timeout(PATIENCE).unwrap();
        thread::sleep(millis(100));
        for _ in 0..5 {
            assert!(jobs.sync().wait().is_err() && job.status().error.is_some());
        }
        database.execute(allow);
        eventually(|| jobs.sync().wait().is_ok());
        assert_eq!((job.status().error, reports.try_iter().count()), (None, 0));
    });
}

#[test]
fn a_locked_row_holds_up_only_its_own_job() {
    on_both(|database| {
        let Some(_) = database.server else { return };
        let replica = database.replica_with_lease(LEASE);
        let [locked, free] =
            ["a", "b"].map(|name| replica.0.add(name, FixedRate::new(HOUR, HOUR), |_| ()).unwrap());
        eventually(|| replica.0.sync().wait().is_ok());
        let mut operator = server::connect(&database.address);
        operator.batch_execute("BEGIN; DELETE FROM shardwheel_jobs WHERE name = 'a'").unwrap();
        assert!(locked.run_now() && free.run_now());
        eventually(|| database.integer("SELECT runs FROM shardwheel_jobs WHERE name = 'b'") == 1);
        eventually(|| replica.0.sync().wait().unwrap_err().to_string().contains("is locked"));
        eventually(|| locked.status().error.is_some_and(|error| error.contains("is locked")));

        operator.batch_execute("ROLLBACK").unwrap();
        eventually(|| locked.status().runs == 1 && locked.status().error.is_none());
    });
}

#[test]
fn a_job_does_not_look_healthy_before_it_has_been_read() {
    on_both(|database| {
        let replica = database.replica();
        replica.sync();
        database.locked_during(|| {
            let job = replica.0.add("a", FixedRate::new(HOUR, HOUR), |_| ()).unwrap();
            assert!(job.status().error.is_some());
        });
        eventually(|| replica.0.list()[0].error.is_none());
    });
}
