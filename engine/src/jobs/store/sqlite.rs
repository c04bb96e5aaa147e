use super::{Change, DEFAULT_LEASE, Row, Snapshot, Store, StoreError, sql};
use rusqlite::{Connection, OptionalExtension, ToSql, TransactionBehavior, params_from_iter};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// How long a call waits for another process's lock on the file.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

/// A store in a SQLite file, for the processes of one machine. That machine's clock is the store's.
///
/// The file may hold your own tables too. Its journal mode stays as it is.
///
/// ```
/// use shardwheel::{Jobs, store::Sqlite};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("jobs.db");
/// let jobs = Jobs::new(shardwheel::global()).with_store(Sqlite::open(path)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Sqlite {
    path: PathBuf,
    /// `None` after an error.
    connection: Option<Connection>,
    lease: Duration,
}

impl Sqlite {
    /// Opens the file, and creates it and the tables if they are missing.
    ///
    /// This blocks, as opening a file does, and for up to 10 s if another process has it locked.
    ///
    /// # Errors
    /// If the file cannot be opened or is no database, or if its schema is newer than this release's.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let mut store = Self { path: path.as_ref().into(), connection: None, lease: DEFAULT_LEASE };
        store.with_connection(|_| Ok(()))?;
        // The program may change its directory before the file has to be opened again.
        let resolved = store.connection.as_ref().and_then(Connection::path);
        store.path = resolved.map_or(store.path.clone(), PathBuf::from);
        Ok(store)
    }

    /// Sets the [lease](Store::lease). Give all replicas the same.
    #[must_use]
    pub fn with_lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    fn with_connection<T>(
        &mut self,
        work: impl FnOnce(&mut Connection) -> sql::Result<T>,
    ) -> Result<T, StoreError> {
        let result = self.connection.take().map_or_else(|| connect(&self.path), Ok);
        let result = result.and_then(|mut connection| {
            work(&mut connection).inspect(|_| self.connection = Some(connection))
        });
        sql::wrap(result.map_err(|error| format!("{}: {error}", self.path.display()).into()))
    }
}

impl Store for Sqlite {
    fn load(&mut self) -> Result<Snapshot, StoreError> {
        self.with_connection(|connection| {
            let transaction = connection.transaction()?;
            sql::check_schema(schema(&transaction)?)?;
            let select = format!("SELECT {} FROM shardwheel_jobs", sql::columns());
            let mut select = transaction.prepare_cached(&select)?;
            let rows = select.query_map([], read)?.collect::<Result<_, _>>()?;
            Ok(Snapshot::new(SystemTime::now(), rows))
        })
    }

    fn save(&mut self, changes: &[Change]) -> Result<Snapshot, StoreError> {
        self.with_connection(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            sql::check_schema(schema(&transaction)?)?;
            let rows = save(&transaction, changes)?;
            transaction.commit()?;
            Ok(Snapshot::new(SystemTime::now(), rows))
        })
    }

    fn lease(&self) -> Duration {
        self.lease
    }
}

fn connect(path: &Path) -> sql::Result<Connection> {
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction.execute_batch(sql::CREATE_SCHEMA_TABLE)?;
    if schema(&transaction)?.is_none_or(|found| found == Row::SCHEMA) {
        transaction.execute_batch(&sql::create_jobs_table())?;
    }
    sql::check_schema(schema(&transaction)?)?;
    transaction.commit()?;
    Ok(connection)
}

fn schema(connection: &Connection) -> rusqlite::Result<Option<i64>> {
    connection.prepare_cached(sql::SELECT_SCHEMA)?.query_row([], |row| row.get(0))
}

fn save(connection: &Connection, changes: &[Change]) -> sql::Result<Vec<Row>> {
    let (columns, [_, integers]) = (sql::columns(), sql::positions());
    let mut upsert = connection.prepare_cached(&format!(
        "INSERT INTO shardwheel_jobs ({columns}) VALUES ({})
         ON CONFLICT (name) DO UPDATE SET {} WHERE version = ?",
        vec!["?"; integers.end].join(", "),
        sql::assignments(),
    ))?;
    let select = format!("SELECT {columns} FROM shardwheel_jobs WHERE name = ?");
    let (mut select, mut rows) = (connection.prepare_cached(&select)?, Vec::new());
    for Change { row, replaces, not_before } in changes {
        if *not_before <= SystemTime::now() {
            let mut values: Vec<&dyn ToSql> = vec![&row.name, &row.version];
            values.extend(row.texts.iter().map(|text| text as &dyn ToSql));
            values.extend(row.integers.iter().chain([replaces]).map(|value| value as &dyn ToSql));
            upsert.execute(params_from_iter(values))?;
        }
        rows.extend(select.query_row([&row.name], read).optional()?);
    }
    Ok(rows)
}

fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Row> {
    let [texts, integers] = sql::positions();
    let texts = texts.map(|index| row.get(index)).collect::<Result<_, _>>()?;
    let integers = integers.map(|index| row.get(index)).collect::<Result<_, _>>()?;
    Ok(Row::new(row.get(0)?, row.get(1)?, texts, integers))
}
