//! The store in PostgreSQL.
//!
//! Every statement is a transaction of its own, so a replica that freezes holds no lock. None is prepared
//! and nothing is set, so a pooler may give each to another connection, and its other clients see no trace.

mod connection;
mod rows;
mod setup;

use super::sql::{self, Setup, Tables};
use super::table::{Change, DEFAULT_LEASE, Snapshot, Store, StoreError, bounded_lease};
use connection::{Connection, Connector};
use postgres::Client;
use std::error::Error;
use std::fmt;
use std::time::Duration;

/// The bounds on how long the server may be silent before the store connects anew. Less would give up on a
/// server that is only busy, and more would leave no time to renew a lease.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);
const MOST_PATIENCE: Duration = Duration::from_secs(10);

/// A store in PostgreSQL, which may be behind a pooler such as PgBouncer in any of its modes.
///
/// You supply the connection, so TLS and credentials stay yours. Give it timeouts, because nothing
/// else can end an attempt to connect to a machine that has gone silent.
///
/// ```no_run
/// use postgres::{Config, NoTls};
/// use shardwheel::{Jobs, store::Postgres};
/// use std::time::Duration;
///
/// let mut config: Config = "postgres://billing@localhost/billing".parse()?;
/// let patience = Duration::from_secs(10);
/// config.connect_timeout(patience).tcp_user_timeout(patience).keepalives_idle(patience);
/// let store = Postgres::new(move || config.connect(NoTls));
/// let jobs = Jobs::new(shardwheel::global()).with_store(store);
/// # Ok::<(), postgres::Error>(())
/// ```
pub struct Postgres {
    connector: Connector,
    /// `None` at first, and after an error.
    session: Option<(Connection, Tables)>,
    schema: Option<String>,
    setup: Setup,
    lease: Duration,
}

impl Postgres {
    /// Does not connect yet, so it is safe in async code. `connect` is called on a thread of the
    /// store's: at first, and again after each error.
    pub fn new<E>(mut connect: impl FnMut() -> Result<Client, E> + Send + 'static) -> Self
    where
        E: Into<Box<dyn Error + Send + Sync>>,
    {
        let connector = Connector::new(move || connect().map_err(Into::into));
        Self {
            connector,
            session: None,
            schema: None,
            setup: Setup::AsNeeded,
            lease: DEFAULT_LEASE,
        }
    }

    /// Sets the [lease](Store::lease). Give all replicas the same.
    #[must_use]
    pub fn with_lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    /// Keeps the tables in this schema, which must exist. By default they are in the first schema of the
    /// connection's search path.
    #[must_use]
    pub fn with_schema(self, schema: impl Into<String>) -> Self {
        Self { schema: Some(schema.into()), ..self }
    }

    /// Has the store create and alter nothing, and fail if its tables are missing.
    #[must_use]
    pub fn existing(self) -> Self {
        Self { setup: Setup::Never, ..self }
    }

    /// The statements with which an administrator creates or upgrades the tables in `schema`, and lets
    /// `role` use them.
    pub fn statements(schema: &str, role: &str) -> String {
        setup::statements(schema, role)
    }

    fn with_session<T>(
        &mut self,
        work: impl FnOnce(&Connection, &Tables) -> sql::Result<T>,
    ) -> Result<T, StoreError> {
        let patience = (bounded_lease(self.lease) / 3).clamp(LEAST_PATIENCE, MOST_PATIENCE);
        let session = self.session.take().map(Ok).unwrap_or_else(|| {
            let connection = self.connector.connect(patience)?;
            let tables = setup::find_tables(&connection, self.schema.as_deref(), self.setup)?;
            Ok((connection, tables))
        });
        let result = session.and_then(|it| work(&it.0, &it.1).inspect(|_| self.session = Some(it)));
        result.map_err(StoreError::new)
    }
}

impl Store for Postgres {
    fn load(&mut self) -> Result<Snapshot, StoreError> {
        self.with_session(rows::load)
    }

    fn save(&mut self, changes: &[Change]) -> Result<Snapshot, StoreError> {
        self.with_session(|connection, tables| rows::save(connection, tables, changes))
    }

    fn delete(&mut self, name: &str) -> Result<(), StoreError> {
        self.with_session(|connection, tables| rows::delete(connection, tables, name))
    }

    fn lease(&self) -> Duration {
        self.lease
    }
}

impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Postgres");
        fields.field("connected", &self.session.is_some()).field("schema", &self.schema);
        fields.field("lease", &self.lease);
        fields.finish_non_exhaustive()
    }
}
