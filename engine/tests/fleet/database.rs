//! An empty database of either kind.

use crate::server::{self, Server};
use postgres::{Client, NoTls};
use shardwheel::store::{self, Postgres, Sqlite, StoreError};
use shardwheel::{Job, Jobs};
use std::sync::LazyLock;
use std::thread;
use std::time::Duration;

static SHARED_SERVER: LazyLock<Option<Server>> = LazyLock::new(start_server);

pub struct Database<'a> {
    /// A path, or else a connection string.
    pub address: String,
    pub server: Option<&'a Server>,
}

/// Runs a test on both databases at once.
pub fn on_both(test: impl Fn(&Database) + Sync) {
    on_sqlite_and(SHARED_SERVER.as_ref(), test);
}

/// The same, for a test that disturbs the server or reads its log.
pub fn on_both_alone(test: impl Fn(&Database) + Sync) {
    on_sqlite_and(start_server().as_ref(), test);
}

/// Runs a test on a server of its own.
pub fn on_postgres(test: impl FnOnce(&Database, &Server)) {
    if let Some(server) = &start_server() {
        test(&Database { address: server.create_database(), server: Some(server) }, server);
    }
}

fn on_sqlite_and(server: Option<&Server>, test: impl Fn(&Database) + Sync) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("jobs.db").display().to_string();
    let sqlite = Some(("SQLite", Database { address: file, server: None }));
    let postgres =
        server.map(|it| ("PostgreSQL", Database { address: it.create_database(), server }));
    let (test, name) = (&test, thread::current().name().unwrap_or_default().to_owned());
    thread::scope(|scope| {
        for (kind, database) in [sqlite, postgres].into_iter().flatten() {
            let thread = thread::Builder::new().name(format!("{name} on {kind}"));
            thread.spawn_scoped(scope, move || test(&database)).unwrap();
        }
    });
}

fn start_server() -> Option<Server> {
    Server::if_installed("fsync = off\nshared_buffers = 16MB")
}

pub fn with_store(jobs: Jobs, address: &str, lease: Duration) -> Result<Jobs, StoreError> {
    Ok(if address.starts_with("host=") {
        let address = address.to_owned();
        jobs.with_store(Postgres::new(move || Client::connect(&address, NoTls)).with_lease(lease))
    } else {
        jobs.with_store(Sqlite::open(address)?.with_lease(lease))
    })
}

/// A replica inside this process. Dropping it stops it in good order.
pub struct Local(pub Jobs);

impl Local {
    #[track_caller]
    pub fn sync(&self) -> &Self {
        self.0.sync().wait().unwrap();
        self
    }

    /// The job, as the store has it now.
    pub fn job(&self) -> Job {
        self.sync().0.get("a").unwrap()
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        let stopped = self.0.stop(crate::PATIENCE).wait();
        assert!(stopped.is_ok() || thread::panicking(), "{stopped:?}");
    }
}

impl Database<'_> {
    /// Its lease is too long to be lost.
    pub fn replica(&self) -> Local {
        self.replica_with_lease(crate::HOUR)
    }

    pub fn replica_with_lease(&self, lease: Duration) -> Local {
        let jobs = Jobs::new(shardwheel::global()).on_failure(|_, _| ());
        Local(with_store(jobs, &self.address, lease).unwrap())
    }

    pub fn client(&self) -> store::Client {
        let address = self.address.clone();
        match self.server {
            Some(_) => store::Client::new(Postgres::new(move || Client::connect(&address, NoTls))),
            None => store::Client::new(Sqlite::open(address).unwrap()),
        }
    }

    pub fn execute(&self, sql: &str) {
        match self.server {
            Some(_) => server::connect(&self.address).batch_execute(sql).unwrap(),
            None => self.sqlite().execute_batch(sql).unwrap(),
        }
    }

    pub fn integer(&self, sql: &str) -> i64 {
        match self.server {
            Some(_) => server::connect(&self.address).query_one(sql, &[]).unwrap().get(0),
            None => self.sqlite().query_row(sql, [], |row| row.get(0)).unwrap(),
        }
    }

    /// PostgreSQL crashes and recovers. SQLite has no server, so its file is locked instead.
    pub fn away_during(&self, outage: impl FnOnce()) {
        let Some(server) = self.server else { return self.between_transactions(outage) };
        server.run("pg_ctl", &["stop", "-m", "immediate"]);
        outage();
        server.start();
    }

    /// This process cannot use the database, but for all that it knows another could.
    pub fn broken_during(&self, outage: impl FnOnce()) {
        self.execute("UPDATE shardwheel_schema SET version = 2");
        outage();
        self.execute("UPDATE shardwheel_schema SET version = 1");
    }

    /// The database takes calls, and does not answer them.
    pub fn locked_during(&self, stall: impl FnOnce()) {
        let mut lock = self.server.map(|_| server::connect(&self.address));
        if let Some(client) = &mut lock {
            client.batch_execute("BEGIN; LOCK TABLE shardwheel_jobs").unwrap();
        }
        self.between_transactions(stall);
    }

    /// A process that is frozen in a transaction of SQLite's would lock out all others.
    pub fn between_transactions(&self, action: impl FnOnce()) {
        let lock = self.server.is_none().then(|| self.sqlite());
        lock.iter().for_each(|lock| lock.execute_batch("BEGIN EXCLUSIVE").unwrap());
        action();
    }

    pub fn sqlite(&self) -> rusqlite::Connection {
        let connection = rusqlite::Connection::open(&self.address).unwrap();
        connection.busy_timeout(crate::PATIENCE).unwrap();
        connection
    }
}
