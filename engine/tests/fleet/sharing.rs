//! What one replica does holds for the others, and for those that start later.

use crate::database::{Database, Local, on_both};
use crate::{HOUR, LEASE, PATIENCE, eventually, millis};
use shardwheel::{FixedRate, JobOutcome, JobState, Retry, Tick};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, SystemTime};

fn hours(count: u32) -> FixedRate {
    FixedRate::new(count * HOUR, count * HOUR)
}

fn at_once() -> FixedRate {
    FixedRate::new(Duration::ZERO, HOUR)
}

fn declaring(database: &Database, trigger: FixedRate, lease: Duration) -> Local {
    let replica = database.replica_with_lease(lease);
    replica.0.add("a", trigger, |_| ()).unwrap();
    eventually(|| replica.0.sync().wait().is_ok());
    replica
}

#[test]
fn a_pause_manual_runs_and_the_status_are_shared_and_survive_a_restart() {
    on_both(|database| {
        let [one, two] = [(); 2].map(|()| declaring(database, hours(1), HOUR));
        let next_run = two.job().status().next_run;
        assert!(next_run > Some(SystemTime::now() + HOUR / 2));
        let job = one.job();
        assert!(job.pause() && !job.pause() && job.run_now() && job.run_now());
        eventually(|| two.job().status().runs == 2);
        drop((one, two));

        let job = declaring(database, hours(1), HOUR);
        let status = job.job().status();
        assert_eq!((status.state, status.runs, status.queued_runs), (JobState::Paused, 2, 0));
        assert!(status.last_success.is_some() && job.job().resume());
        assert_eq!(job.job().status().next_run, next_run);
    });
}

#[test]
fn an_operation_counts_even_if_the_replica_has_not_seen_the_last_one() {
    on_both(|database| {
        let [one, two] = [(); 2].map(|()| declaring(database, hours(1), HOUR));
        let stale = two.job();
        one.job().pause();
        one.sync();
        stale.resume();
        drop(two);
        assert_eq!(one.job().status().state, JobState::Active);
    });
}

#[test]
fn an_operators_trigger_survives_restarts_until_the_program_changes_its_own() {
    on_both(|database| {
        let replica = declaring(database, hours(1), HOUR);
        replica.job().reschedule(hours(5)).unwrap();
        let chosen = replica.job().status();
        assert!(chosen.next_run > Some(SystemTime::now() + 4 * HOUR));
        drop(replica);
        assert_eq!(declaring(database, hours(1), HOUR).job().status(), chosen);
        assert_eq!(declaring(database, hours(2), HOUR).job().status().trigger.unwrap(), "every 2h");
    });
}

#[test]
fn an_old_replica_that_restarts_in_a_deploy_does_not_have_the_last_word() {
    on_both(|database| {
        let new = declaring(database, hours(2), LEASE);
        let trigger = || new.0.list().remove(0).trigger.unwrap();
        let old = declaring(database, hours(1), LEASE);
        eventually(|| trigger() == "every 1h");
        drop(old);
        eventually(|| trigger() == "every 2h");
    });
}

#[test]
fn another_replica_makes_the_retries() {
    on_both(|database| {
        let (report, attempts) = mpsc::channel();
        let start = |pause| {
            let (replica, report) = (database.replica(), report.clone());
            let job = replica.0.job("a", at_once()).retry(Retry::exponential(pause, 3));
            let body = move |tick: &Tick| {
                report.send((tick.scheduled_wall(), tick.attempt())).unwrap();
                Err::<(), _>("down")
            };
            job.run(body).unwrap();
            replica
        };
        let first = start(millis(1000));
        eventually(|| first.job().status().failures > 0);
        drop(first);
        let second = start(millis(10));
        eventually(|| second.job().status().consecutive_failures == 3);

        let attempts: Vec<_> = attempts.try_iter().collect();
        let (time, status) = (attempts[0].0, second.job().status());
        assert_eq!(attempts, [(time, 1), (time, 2), (time, 3)]);
        assert_eq!((status.next_run, status.next_retry), (Some(time + HOUR), None));
    });
}

#[test]
fn a_run_that_gives_up_in_a_stop_is_handed_over_without_waiting_for_its_lease() {
    on_both(|database| {
        let (report, attempts) = mpsc::channel();
        let body = move |tick: &Tick| {
            report.send((tick.scheduled_wall(), tick.attempt())).unwrap();
            if tick.attempt() > 1 {
                return Ok(());
            }
            futures_executor::block_on(tick.stopping());
            Err("stopping")
        };
        let [first, second] = [(); 2].map(|()| database.replica());
        first.0.add("a", at_once(), body.clone()).unwrap();
        let (time, _) = attempts.recv_timeout(PATIENCE).unwrap();
        second.0.add("a", at_once(), body).unwrap();
        assert!(second.job().status().running_since.is_some());
        drop(first);
        assert_eq!(attempts.recv_timeout(PATIENCE), Ok((time, 2)));
    });
}

#[test]
fn a_job_that_is_added_again_waits_for_the_run_of_the_removed_one() {
    on_both(|database| {
        let (replica, (release, released)) = (database.replica(), mpsc::channel::<()>());
        let (started, has_started) = mpsc::channel();
        let old = replica.0.add("a", at_once(), move |_| {
            started.send(()).unwrap();
            released.recv()
        });
        has_started.recv_timeout(PATIENCE).unwrap();
        old.unwrap().remove();
        replica.0.add("a", at_once(), |_| Err::<(), _>("new")).unwrap().run_now();
        assert_eq!(replica.job().status().queued_runs, 1);
        release.send(()).unwrap();
        eventually(|| replica.job().status().runs == 2);
        assert_eq!(
            replica.job().status().last_run.unwrap().outcome,
            JobOutcome::Failed("new".into())
        );
    });
}

#[cfg(feature = "tokio")]
#[test]
fn a_store_is_made_used_and_dropped_inside_tokio() {
    on_both(|database| {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(async {
            let jobs = shardwheel::Jobs::new(shardwheel::global());
            let jobs = jobs.with_tokio(runtime.handle().clone());
            let jobs = crate::database::with_store(jobs, &database.address, HOUR).unwrap();
            let (ran, mut runs) = tokio::sync::mpsc::unbounded_channel();
            jobs.job("a", at_once()).run_async(move |_| std::future::ready(ran.send(()))).unwrap();
            runs.recv().await.unwrap();
            jobs.sync().await.unwrap();
            jobs.stop(PATIENCE).await.unwrap();
        });
        assert_eq!(database.integer("SELECT runs - failures FROM shardwheel_jobs"), 1);
    });
}

#[test]
fn a_stalled_database_drops_an_async_body_at_its_lease_and_fails_each_sync() {
    on_both(|database| {
        let (replica, (report, reports)) = (database.replica_with_lease(LEASE), mpsc::channel());
        let jobs = replica.0.clone().on_run(move |_, run| _ = report.send(run.outcome.clone()));
        let jobs = jobs.with_spawner(|run| drop(thread::spawn(|| futures_executor::block_on(run))));
        let (started, has_started) = mpsc::channel();
        let job = jobs.job("a", at_once()).run_async(move |tick| {
            started.send(()).unwrap();
            async move {
                if tick.attempt() == 1 {
                    std::future::pending().await
                }
            }
        });
        job.unwrap();
        has_started.recv_timeout(PATIENCE).unwrap();
        let is_dropped = || {
            assert_eq!(reports.recv_timeout(PATIENCE), Ok(JobOutcome::LeaseLost));
            (0..2).for_each(|_| assert!(jobs.sync().wait().is_err()));
        };
        // No lease runs out while a SQLite file is only locked.
        if database.server.is_some() {
            database.locked_during(is_dropped)
        } else {
            database.broken_during(is_dropped)
        }
        assert_eq!(reports.recv_timeout(PATIENCE), Ok(JobOutcome::Succeeded));
    });
}
