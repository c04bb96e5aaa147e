//! What release 0.3.0 has stored. Its own build wrote the files in `tests/data`, and printed the status of
//! their jobs.

use crate::database::{Database, on_both, on_postgres};
use crate::{HOUR, eventually};
use shardwheel::{FixedRate, JobStatus, Tick};
use std::fs;
use std::path::Path;
use std::sync::mpsc;

fn data(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

/// Returns the status that 0.3.0 gave.
fn restore(database: &Database) -> String {
    match database.server {
        Some(_) => database.execute(&fs::read_to_string(data("jobs-0.3.0.sql")).unwrap()),
        None => _ = fs::copy(data("jobs-0.3.0.db"), &database.address).unwrap(),
    }
    let kind = if database.server.is_some() { "sql" } else { "db" };
    fs::read_to_string(data(&format!("jobs-0.3.0.{kind}.status"))).unwrap()
}

/// In the form that 0.3.0 had.
fn describe(jobs: &[JobStatus]) -> String {
    jobs.iter().map(|job| format!("{job:?}\n").replace(" running_on: None,", "")).collect()
}

#[test]
fn the_jobs_of_0_3_0_open_whole_and_go_on() {
    on_both(|database| {
        let (expected, client) = (restore(database), database.client());
        assert_eq!(describe(&client.list().unwrap()), expected);

        let replica = database.replica_with_lease(crate::LEASE);
        let (report, reports) = mpsc::channel();
        for JobStatus { name, .. } in client.list().unwrap() {
            let (report, own) = (report.clone(), name.clone());
            let body = move |tick: &Tick| _ = report.send((own.clone(), tick.attempt()));
            replica.0.add(name, FixedRate::new(876_000 * HOUR, 876_000 * HOUR), body).unwrap();
        }
        let is_done = |job: &JobStatus| {
            job.running_since.is_none() && job.queued_runs == 0 && job.error.is_none()
        };
        let has_gone_on = |name| replica.0.get(name).unwrap().status().last_success.is_some();
        eventually(|| has_gone_on("running") && has_gone_on("handed over"));
        eventually(|| replica.0.list().iter().all(is_done));
        let runs: Vec<_> = reports.try_iter().collect();
        let attempts =
            |name| runs.iter().filter(|run| run.0 == name).map(|run| run.1).collect::<Vec<_>>();
        assert_eq!([attempts("running"), attempts("handed over")], [vec![2, 1, 1], vec![2]]);
    });
}

#[test]
fn a_role_that_may_not_alter_the_table_of_0_3_0_keeps_working() {
    on_postgres(|database, server| {
        restore(database);
        database.execute(
            "CREATE ROLE app LOGIN; GRANT SELECT ON shardwheel_schema TO app;
             GRANT SELECT, INSERT, UPDATE ON shardwheel_jobs TO app",
        );
        let limited = Database {
            address: database.address.replace("user=test", "user=app"),
            server: Some(server),
        };
        let replica = limited.replica();
        replica.0.add("a", FixedRate::new(HOUR, HOUR), |_| ()).unwrap().run_now();
        eventually(|| replica.job().status().runs == 1);
        let notes = "SELECT count(*) FROM information_schema.columns WHERE column_name = 'notes'";
        assert_eq!(database.integer(notes), 0);
        database.replica().sync();
        assert_eq!(database.integer(notes), 1, "the table's owner adds the column");
        replica.job().run_now();
        eventually(|| replica.job().status().runs == 2);
    });
}
