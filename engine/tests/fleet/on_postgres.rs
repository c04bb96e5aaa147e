//! What only PostgreSQL has: poolers, schemas, roles, time limits and backends.

use crate::database::{Database, Local, on_postgres};
use crate::{HOUR, LEASE, eventually, millis, server};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use postgres::{Client, NoTls};
use shardwheel::store::Postgres;
use shardwheel::{FixedRate, Jobs, Trigger};
use std::sync::{Arc, Mutex};
use std::time::Duration;

fn set(database: &Database, setting: &str) {
    let name = database.address.rsplit_once("dbname=").unwrap().1;
    database.execute(&format!("ALTER DATABASE {name} SET {setting}"));
}

#[test]
fn behind_pgbouncer_every_run_happens_once_and_other_clients_see_no_trace() {
    for connections in [1, 3] {
        on_postgres(|database, server| {
            set(database, "default_transaction_isolation = 'serializable'");
            let Some(address) = server.pooled(&database.address, connections) else { return };
            let (pooled, runs) =
                (Database { address, server: Some(server) }, Arc::new(Mutex::new(Vec::new())));
            let replicas = [(); 3].map(|()| pooled.replica());
            for (replica, name) in
                replicas.iter().flat_map(|it| ["a", "b", "c", "d"].map(|name| (it, name)))
            {
                let (runs, trigger) =
                    (Arc::clone(&runs), FixedRate::new(millis(500), millis(50)).take(10));
                replica
                    .0
                    .add(name, trigger, move |tick| {
                        runs.lock().unwrap().push((name, tick.scheduled_wall()))
                    })
                    .unwrap();
            }
            eventually(|| replicas[0].sync().0.list().iter().all(|job| job.runs == 10));
            let runs = runs.lock().unwrap();
            assert_eq!(
                (runs.len(), runs.iter().collect::<std::collections::BTreeSet<_>>().len()),
                (40, 40)
            );

            let traces = "SELECT current_setting('transaction_isolation'),
                (SELECT count(*) FROM pg_prepared_statements),
                (SELECT string_agg(name, ' ') FROM pg_settings WHERE source = 'session' AND setting <> reset_val
                 AND name <> 'transaction_isolation')";
            let found = server::connect(&pooled.address).query_typed_one(traces, &[]).unwrap();
            assert_eq!(
                (found.get(0), found.get(1), found.get(2)),
                ("serializable", 0i64, None::<&str>)
            );
        });
    }
}

#[test]
fn another_schemas_tables_are_used_only_when_it_is_named() {
    on_postgres(|database, _| {
        let hourly = FixedRate::new(HOUR, HOUR);
        database.replica().sync();
        database.execute(r#"CREATE SCHEMA test; CREATE SCHEMA "Odd ""name""; --""#);
        let error = database.replica().0.sync().wait().unwrap_err().to_string();
        assert!(
            error.contains(r#"own schema "test""#) && error.contains(r#"schema "public""#),
            "{error}"
        );

        let in_schema = |schema: &str| {
            let address = database.address.clone();
            let store = Postgres::new(move || Client::connect(&address, NoTls)).with_schema(schema);
            Local(Jobs::new(shardwheel::global()).with_store(store))
        };
        for (schema, table) in
            [("public", "public"), ("test", "test"), (r#"Odd "name"; --"#, r#""Odd ""name""; --""#)]
        {
            let replica = in_schema(schema);
            replica.0.add(schema, hourly, |_| ()).unwrap();
            replica.sync();
            assert_eq!(
                database.integer(&format!("SELECT count(*) FROM {table}.shardwheel_jobs")),
                1
            );
        }
        assert!(
            in_schema("missing")
                .0
                .sync()
                .wait()
                .unwrap_err()
                .to_string()
                .contains(r#""missing" does not exist"#)
        );
    });
}

#[test]
fn thousands_of_jobs_that_are_due_together_run_under_a_statement_timeout() {
    on_postgres(|database, _| {
        database.replica().sync();
        // So slow that one statement for all the jobs could never end in time, on any machine.
        database.execute(
            "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS
             'BEGIN IF NEW.name LIKE ''%00'' THEN PERFORM pg_sleep(0.05); END IF; RETURN NEW; END';
             CREATE TRIGGER slow BEFORE INSERT OR UPDATE ON shardwheel_jobs FOR EACH ROW EXECUTE FUNCTION slow()",
        );
        set(database, "statement_timeout = '1s'");
        let replica = database.replica();
        (0..3_000).for_each(|name| {
            _ = replica
                .0
                .add(name.to_string(), FixedRate::new(Duration::ZERO, HOUR), |_| ())
                .unwrap()
        });
        eventually(|| {
            database.integer("SELECT count(*) FROM shardwheel_jobs WHERE runs = 1") == 3_000
        });
        assert_eq!(database.client().list().unwrap().len(), 3_000);
    });
}

#[test]
fn a_replica_leaves_a_frozen_backend_and_connects_anew() {
    on_postgres(|database, _| {
        let replica = database.replica_with_lease(LEASE);
        let job = replica.0.add("a", FixedRate::new(HOUR, HOUR), |_| ()).unwrap();
        eventually(|| replica.0.sync().wait().is_ok());
        let backend = "SELECT max(pid)::bigint FROM pg_stat_activity
                       WHERE datname = current_database() AND pid <> pg_backend_pid()";
        let backend = Pid::from_raw(database.integer(backend) as i32);
        kill(backend, Signal::SIGSTOP).unwrap();
        job.run_now();
        eventually(|| database.integer("SELECT runs FROM shardwheel_jobs") >= 1);
        kill(backend, Signal::SIGCONT).unwrap();
        eventually(|| replica.0.sync().wait().is_ok());
        assert_eq!(job.status().runs, 1);
    });
}
