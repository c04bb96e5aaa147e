//! Pauses, stops and a database that refuses writes lose no work, and hide none that is undone.

use crate::database::on_both;
use crate::{HOUR, PATIENCE, eventually, millis};
use shardwheel::{FixedRate, Retry, Tick};
use std::sync::mpsc;
use std::time::{Duration, Instant};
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
