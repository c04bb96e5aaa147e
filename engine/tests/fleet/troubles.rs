//! Restores, long transactions and panics around a store.

use crate::database::on_both;
use crate::{HOUR, LEASE, PATIENCE, eventually};
use shardwheel::{FixedRate, JobOutcome, Tick};
use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::Duration;

fn at_once() -> FixedRate {
    FixedRate::new(Duration::ZERO, HOUR)
}

#[test]
fn a_claim_that_the_database_has_forgotten_is_told_to_stop_and_has_no_say() {
    let restore = "DELETE FROM shardwheel_jobs; INSERT INTO shardwheel_jobs SELECT * FROM backup";
    for forget in [restore, "DELETE FROM shardwheel_jobs"] {
        on_both(|database| {
            let (started, starts) = mpsc::channel();
            let body = move |tick: &Tick| {
                started.send(tick.clone()).unwrap();
                futures_executor::block_on(tick.stopping());
            };
            let idle = database.replica();
            idle.0.clone().max_running(0).add("a", at_once(), |_| ()).unwrap();
            idle.sync();
            drop(idle);
            database.execute("CREATE TABLE backup AS SELECT * FROM shardwheel_jobs");

            let [stale, fresh] = [(); 2].map(|()| database.replica());
            let (release, released) = mpsc::channel::<()>();
            let tell = body.clone();
            let first =
                stale.0.add("a", at_once(), move |tick| (tell(tick), released.recv()).1).unwrap();
            let stale_tick = starts.recv_timeout(PATIENCE).unwrap();
            let token = database.integer("SELECT token FROM shardwheel_jobs");
            database.execute(&format!("BEGIN; {forget}; COMMIT"));
            fresh.0.add("a", at_once(), body).unwrap();
            let fresh_tick = starts.recv_timeout(PATIENCE).unwrap();
            assert_ne!(database.integer("SELECT token FROM shardwheel_jobs"), token);
            eventually(|| stale_tick.is_stopping());
            first.remove();
            release.send(()).unwrap();
            drop(stale);
            assert_eq!((fresh.job().status().runs, fresh_tick.is_stopping()), (0, false));
        });
    }
}

#[test]
fn a_job_may_lock_the_stores_own_file_for_longer_than_a_lease() {
    for (journal, begin) in [("DELETE", "EXCLUSIVE"), ("WAL", "IMMEDIATE")] {
        on_both(|database| {
            let None = database.server else { return };
            database.sqlite().pragma_update(None, "journal_mode", journal).unwrap();
            let (path, (report, reports)) = (database.address.clone(), mpsc::channel());
            let body = move |tick: &Tick| {
                let connection = rusqlite::Connection::open(&path)?;
                connection.execute_batch(&format!("BEGIN {begin}; CREATE TABLE orders (id)"))?;
                thread::sleep(2 * LEASE);
                connection.execute_batch("COMMIT")?;
                thread::sleep(LEASE / 2);
                report.send((tick.attempt(), tick.is_stopping())).unwrap();
                Ok::<_, rusqlite::Error>(())
            };
            let replicas = [(); 3].map(|()| database.replica_with_lease(LEASE));
            replicas
                .iter()
                .for_each(|replica| _ = replica.0.add("a", at_once(), body.clone()).unwrap());
            assert_eq!(reports.recv_timeout(PATIENCE), Ok((1, false)));
            eventually(|| database.integer("SELECT runs FROM shardwheel_jobs") == 1);
            assert_eq!(database.integer("SELECT failures FROM shardwheel_jobs"), 0);
        });
    }
}

#[test]
fn a_store_that_fails_during_a_run_is_reported_before_the_run_ends() {
    on_both(|database| {
        let (replica, (report, reports)) = (database.replica(), mpsc::channel());
        let ((started, has_started), (release, released)) =
            (mpsc::channel(), mpsc::channel::<()>());
        let jobs = replica.0.clone().on_failure(move |_, failure| _ = report.send(failure.clone()));
        jobs.add("a", at_once(), move |_| (started.send(()).unwrap(), released.recv()).1).unwrap();
        has_started.recv_timeout(PATIENCE).unwrap();
        database.broken_during(|| {
            assert!(matches!(reports.recv_timeout(PATIENCE), Ok(JobOutcome::StoreFailed(_))));
        });
        release.send(()).unwrap();
    });
}

#[test]
fn a_waker_that_panics_does_not_stop_the_jobs() {
    struct Panics;

    impl Wake for Panics {
        fn wake(self: Arc<Self>) {
            panic!("a broken executor");
        }
    }

    on_both(|database| {
        let replica = database.replica();
        let job = replica.0.add("a", FixedRate::new(HOUR, HOUR), |_| ()).unwrap();
        replica.sync();
        database.locked_during(|| {
            let waker = Waker::from(Arc::new(Panics));
            assert!(pin!(replica.0.sync()).poll(&mut Context::from_waker(&waker)).is_pending());
        });
        job.run_now();
        eventually(|| replica.job().status().runs == 1);
    });
}
