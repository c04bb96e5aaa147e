use super::{Change, DEFAULT_LEASE, Row, Snapshot, Store, StoreError, sql};
use postgres::types::{ToSql, Type};
use postgres::{Client, Statement};
use std::collections::HashSet;
use std::error::Error;
use std::fmt;
use std::time::{Duration, SystemTime};

/// The key of the advisory lock under which the tables are created. It spells "shardwhl".
const CREATION_LOCK: i64 = 0x7368_6172_6477_686c;

/// A store in PostgreSQL. Its tables are in the first schema of the connection's search path.
///
/// You supply the connection, so TLS and credentials stay yours. Give it timeouts, because nothing
/// else can end a call to a server that has gone silent.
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
    connect: Box<dyn FnMut() -> sql::Result<Client> + Send>,
    /// `None` at first, and after an error.
    session: Option<Session>,
    lease: Duration,
}

impl Postgres {
    /// Does not connect yet, so it is safe in async code. `connect` is called on the store's own
    /// thread: at first, and again after each error.
    pub fn new<E>(mut connect: impl FnMut() -> Result<Client, E> + Send + 'static) -> Self
    where
        E: Into<Box<dyn Error + Send + Sync>>,
    {
        let connect = Box::new(move || connect().map_err(Into::into));
        Self { connect, session: None, lease: DEFAULT_LEASE }
    }

    /// Sets the [lease](Store::lease). Give all replicas the same.
    #[must_use]
    pub fn with_lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    fn with_session(
        &mut self,
        work: impl FnOnce(&mut Session) -> sql::Result<Snapshot>,
    ) -> Result<Snapshot, StoreError> {
        let session = self.session.take().map_or_else(|| Session::new((self.connect)()?), Ok);
        sql::wrap(
            session.and_then(|mut session| {
                work(&mut session).inspect(|_| self.session = Some(session))
            }),
        )
    }
}

impl Store for Postgres {
    fn load(&mut self) -> Result<Snapshot, StoreError> {
        self.with_session(|session| session.select(None))
    }

    fn save(&mut self, changes: &[Change]) -> Result<Snapshot, StoreError> {
        self.with_session(|session| session.save(changes))
    }

    fn lease(&self) -> Duration {
        self.lease
    }
}

impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Postgres");
        fields.field("connected", &self.session.is_some()).field("lease", &self.lease);
        fields.finish_non_exhaustive()
    }
}

/// Every statement is a transaction of its own, so a replica that freezes holds no lock.
struct Session {
    client: Client,
    select_all: Statement,
    select_named: Statement,
    upsert: Statement,
}

impl Session {
    fn new(mut client: Client) -> sql::Result<Self> {
        // A stricter level would turn a lost race into an error.
        client.batch_execute("SET default_transaction_isolation = 'read committed'")?;
        let found = client.query_one(
            "SELECT current_setting('server_encoding'), to_regclass('shardwheel_schema') IS NOT NULL,
                    to_regclass('shardwheel_jobs') IS NOT NULL",
            &[],
        )?;
        let encoding: &str = found.try_get(0)?;
        if !matches!(encoding, "UTF8" | "SQL_ASCII") {
            return Err(format!("the database's encoding is {encoding}, and jobs need UTF8").into());
        }
        let (has_version, has_jobs): (bool, bool) = (found.try_get(1)?, found.try_get(2)?);
        let version: Option<i64> =
            if has_version { client.query_one(sql::SELECT_SCHEMA, &[])?.try_get(0)? } else { None };
        if version.is_some() {
            sql::check_schema(version)?;
        }
        // Only then, since a role may use the tables without the right to create any.
        if version.is_none() || !has_jobs {
            let (schema, jobs) = (sql::CREATE_SCHEMA_TABLE, sql::create_jobs_table());
            let lock = format!("SELECT pg_advisory_xact_lock({CREATION_LOCK})");
            client.batch_execute(&format!("{lock}; {schema}; {jobs}"))?;
        }
        Ok(Self {
            select_all: client.prepare(&select("true"))?,
            select_named: client.prepare(&select("name = ANY($1)"))?,
            upsert: client.prepare_typed(&upsert(), &upsert_types())?,
            client,
        })
    }

    fn select(&mut self, names: Option<&[&str]>) -> sql::Result<Snapshot> {
        let found = match names {
            Some(names) => self.client.query(&self.select_named, &[&names])?,
            None => self.client.query(&self.select_all, &[])?,
        };
        let ([texts, integers], mut rows) = (sql::positions(), Vec::new());
        let last = found.last().ok_or("the database did not tell the time")?;
        sql::check_schema(last.try_get(integers.end + 1)?)?;
        for row in &found {
            let Some(name) = row.try_get(0)? else { continue };
            let texts = texts.clone().map(|index| row.try_get(index)).collect::<Result<_, _>>()?;
            let integers = integers.clone().map(|index| row.try_get(index));
            rows.push(Row::new(name, row.try_get(1)?, texts, integers.collect::<Result<_, _>>()?));
        }
        Ok(Snapshot::new(last.try_get(integers.end)?, rows))
    }

    fn save(&mut self, changes: &[Change]) -> sql::Result<Snapshot> {
        fn column<'a, T: ToSql + Sync + 'a>(
            changes: &'a [Change],
            value: impl Fn(&'a Change) -> T,
        ) -> Box<dyn ToSql + Sync + 'a> {
            Box::new(changes.iter().map(value).collect::<Vec<_>>())
        }

        let mut arrays = vec![column(changes, |c| &c.row.name), column(changes, |c| c.row.version)];
        arrays.extend((0..Row::TEXT_COLUMNS.len()).map(|i| column(changes, |c| &c.row.texts[i])));
        arrays.extend(
            (0..Row::INTEGER_COLUMNS.len()).map(|i| column(changes, |c| c.row.integers[i])),
        );
        arrays.extend([column(changes, |c| c.replaces), column(changes, |c| c.not_before)]);
        let arrays: Vec<_> = arrays.iter().map(|array| &**array).collect();
        let answer = self.client.query_one(&self.upsert, &arrays)?;
        let (now, made): (SystemTime, Vec<&str>) = (answer.try_get(0)?, answer.try_get(1)?);

        let made = HashSet::<_>::from_iter(made);
        let (made, refused): (Vec<_>, Vec<_>) =
            changes.iter().map(|change| &change.row).partition(|row| made.contains(&*row.name));
        let refused: Vec<_> = refused.iter().map(|row| &*row.name).collect();
        let mut snapshot = match refused[..] {
            [] => Snapshot::new(now, Vec::new()),
            _ => self.select(Some(&refused))?,
        };
        snapshot.rows.extend(made.into_iter().cloned());
        Ok(snapshot)
    }
}

/// The join gives the time and the schema's version even if no job is found.
fn select(condition: &str) -> String {
    format!(
        "SELECT {}, clock_timestamp(), schema_version FROM ({}) AS meta (schema_version)
         LEFT JOIN shardwheel_jobs ON {condition}",
        sql::columns(),
        sql::SELECT_SCHEMA,
    )
}

/// It passes over locked rows, so that one of them cannot hold up the other jobs. Only the inserts can
/// wait. They come first, in the order of their names, so two replicas cannot deadlock.
fn upsert() -> String {
    let arrays: Vec<_> = (1..=upsert_types().len()).map(|number| format!("${number}")).collect();
    let (arrays, columns, assignments) = (arrays.join(", "), sql::columns(), sql::assignments());
    format!(
        "WITH changes ({columns}, replaces, not_before) AS (SELECT * FROM unnest({arrays})),
         due AS (SELECT * FROM changes WHERE not_before <= clock_timestamp()),
         inserted AS (
             INSERT INTO shardwheel_jobs ({columns})
             SELECT {columns} FROM due
             WHERE NOT EXISTS (SELECT FROM shardwheel_jobs AS stored WHERE stored.name = due.name)
             ORDER BY name ON CONFLICT (name) DO NOTHING
             RETURNING name
         ),
         locked AS (
             SELECT due.* FROM shardwheel_jobs AS stored
             JOIN due ON stored.name = due.name AND stored.version = due.replaces
             FOR NO KEY UPDATE OF stored SKIP LOCKED
         ),
         updated AS (
             UPDATE shardwheel_jobs AS stored SET {assignments} FROM locked AS excluded
             WHERE stored.name = excluded.name AND stored.version = excluded.replaces
             RETURNING stored.name
         )
         SELECT clock_timestamp(), ARRAY(SELECT name FROM inserted UNION ALL SELECT name FROM updated)"
    )
}

fn upsert_types() -> Vec<Type> {
    let mut types = vec![Type::TEXT_ARRAY, Type::INT8_ARRAY];
    types.extend(Row::TEXT_COLUMNS.iter().map(|_| Type::TEXT_ARRAY));
    types.extend(Row::INTEGER_COLUMNS.iter().map(|_| Type::INT8_ARRAY));
    types.extend([Type::INT8_ARRAY, Type::TIMESTAMPTZ_ARRAY]);
    types
}
