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
