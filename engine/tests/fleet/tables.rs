//! The schema, and what goes into it.

use crate::database::{on_both, on_both_alone, with_store};
use crate::{HOUR, eventually, millis};
use shardwheel::{FixedRate, JobErrorKind, JobOutcome, Jobs};
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

fn hourly() -> FixedRate {
    FixedRate::new(HOUR, HOUR)
}

#[test]
fn replicas_that_start_together_create_the_tables_once() {
    on_both(|database| {
        let barrier = Barrier::new(8);
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    barrier.wait();
                    let replica = database.replica();
                    replica.0.add("a", hourly(), |_| ()).unwrap();
                    replica.sync();
                });
            }
        });
        assert_eq!(database.integer("SELECT count(*) FROM shardwheel_jobs"), 1);
        assert_eq!(database.integer("SELECT count(*) FROM shardwheel_schema WHERE version = 1"), 1);
    });
}

#[test]
fn a_newer_schema_is_refused_at_the_start_and_later() {
    on_both(|database| {
        let running = database.replica();
        running.sync();
        database.execute("UPDATE shardwheel_schema SET version = 2");
        let started = with_store(Jobs::new(shardwheel::global()), &database.address, HOUR);
        for result in [running.0.sync().wait(), started.and_then(|jobs| jobs.sync().wait())] {
            let error = result.unwrap_err().to_string();
            assert!(
                error.contains("schema version 2, which is newer than the version 1"),
                "{error}"
            );
        }
    });
}

/// Whatever a later release does, it has to read this.
#[test]
fn a_row_of_the_first_schema_is_read() {
    on_both(|database| {
        database.replica().sync();
        database.execute(
            "INSERT INTO shardwheel_jobs (name, version, declared_trigger, current_trigger, phase,
                 paused, queued_runs, trigger_runs, token, next_scheduled, next_start, next_window,
                 next_skipped, next_counts, runs, failures, consecutive_failures, last_scheduled,
                 last_attempt, last_started, last_lateness, last_duration, last_outcome, last_message)
             VALUES ('a', 7, 'every 1h', 'fixed delay 2h; jitter 1m', 'waiting', 0, 0, 5, 6,
                 9000000000000000000, 9000000001000000000, 60000000000, 0, 1, 6, 2, 1,
                 1000000000, 2, 3000000000, 0, 4000000, 'failed', 'down')",
        );
        let replica = database.replica();
        replica.0.add("a", hourly(), |_| ()).unwrap();
        let (status, at) =
            (replica.job().status(), |s| std::time::UNIX_EPOCH + Duration::from_secs(s));
        assert_eq!((status.next_run, status.error), (Some(at(9_000_000_001)), None));
        assert_eq!((status.runs, status.failures, status.consecutive_failures), (6, 2, 1));
        let run = status.last_run.unwrap();
        assert_eq!(
            (run.scheduled, run.attempt, run.started, run.duration),
            (at(1), 2, at(3), millis(4))
        );
        assert_eq!(run.outcome, JobOutcome::Failed("down".into()));
    });
}

#[test]
fn a_damaged_row_is_named_and_can_be_deleted() {
    on_both(|database| {
        let replica = database.replica();
        replica.0.add("a", hourly(), |_| ()).unwrap();
        replica.sync();
        database.execute("UPDATE shardwheel_jobs SET phase = 'lost', version = 0");
        assert!(replica.job().status().error.unwrap().contains("damaged"));
        database.execute("DELETE FROM shardwheel_jobs");
        let status = replica.job().status();
        assert!(status.error.is_none() && status.next_run.is_some());
    });
}

#[test]
fn names_and_errors_are_only_data_and_have_limits() {
    on_both(|database| {
        let text = "'); DROP TABLE shardwheel_jobs; -- \"$1\" ?1 {a,NULL} \\ %\n日本";
        let (replica, longest) = (database.replica(), "é".repeat(512));
        let at_once = FixedRate::new(Duration::ZERO, HOUR);
        for name in [text, "", &longest] {
            let error = format!("{text}\0{}", "é".repeat(100_000));
            replica.0.add(name, at_once, move |_| Err::<(), _>(error.clone())).unwrap();
        }
        for name in ["a\0b", &(longest + "x")] {
            let refusal = replica.0.add(name, at_once, |_| ()).unwrap_err();
            assert_eq!(refusal.kind(), JobErrorKind::UnstorableName);
        }
        eventually(|| replica.0.list().iter().all(|job| job.runs == 1));
        drop(replica);

        let replica = database.replica();
        let job = replica.0.add(text, at_once, |_| ()).unwrap();
        replica.sync();
        let JobOutcome::Failed(stored) = job.status().last_run.unwrap().outcome else { panic!() };
        assert!(stored.starts_with(&format!("{text}\u{fffd}é")));
        assert!((16_383..=16_384).contains(&stored.len()));
        assert_eq!(database.integer("SELECT count(*) FROM shardwheel_jobs WHERE runs = 1"), 3);
    });
}

#[test]
fn an_idle_replica_makes_at_most_one_query_a_second() {
    on_both_alone(|database| {
        let Some(server) = database.server else { return };
        server.log_queries(&database.address);
        let replica = database.replica_with_lease(Duration::from_secs(30));
        (0..300).for_each(|name| _ = replica.0.add(name.to_string(), hourly(), |_| ()).unwrap());
        eventually(|| replica.0.sync().wait().is_ok());
        let (start, before) = (Instant::now(), server.logged_queries());
        eventually(|| server.logged_queries() >= before + 3);
        let (queries, seconds) = (server.logged_queries() - before, start.elapsed().as_secs());
        assert!(queries as u64 <= seconds, "{queries} queries in {seconds} s");
    });
}
