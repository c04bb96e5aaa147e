use super::row::Row;
use super::sql::{self, INTEGERS, Setup, TEXTS, Tables};
use super::table::{Change, DEFAULT_LEASE, Snapshot, Store, StoreError, bounded_lease};
use rusqlite::TransactionBehavior::{Exclusive, Immediate};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, ToSql, params_from_iter};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

/// The longest that a call waits for another's lock on the file.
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
    connection: Option<(Connection, Tables)>,
    setup: Setup,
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
        Self::open_with(path.as_ref(), Setup::AsNeeded)
    }

    /// Like [`open`](Self::open), but it creates and alters nothing.
    ///
    /// # Errors
    /// As `open`, and if the file or its tables are missing.
    pub fn open_existing(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        Self::open_with(path.as_ref(), Setup::Never)
    }

    /// Sets the [lease](Store::lease). Give all replicas the same.
    #[must_use]
    pub fn with_lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    /// The statements that create the tables.
    pub fn statements() -> String {
        Tables::new("").create()
    }

    fn open_with(path: &Path, setup: Setup) -> Result<Self, StoreError> {
        let mut store = Self { path: path.into(), connection: None, setup, lease: DEFAULT_LEASE };
        // The program may change its directory before the file has to be opened again.
        let resolved =
            store.with_connection(|connection, _| Ok(connection.path().map(PathBuf::from)))?;
        Ok(Self { path: resolved.unwrap_or(store.path), ..store })
    }

    fn with_connection<T>(
        &mut self,
        work: impl FnOnce(&mut Connection, &Tables) -> sql::Result<T>,
    ) -> Result<T, StoreError> {
        // Another replica notices a lock within this time, and then counts this one's leases anew.
        let (patience, start) = (BUSY_TIMEOUT.min(bounded_lease(self.lease) / 3), Instant::now());
        let opened =
            self.connection.take().map_or_else(|| connect(&self.path, self.setup, patience), Ok);
        let result = opened.and_then(|opened| {
            let (connection, tables) = self.connection.insert(opened);
            connection.busy_timeout(patience)?;
            work(connection, tables)
        });
        result.map_err(|error| {
            let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
            let is_locked = code == Some(ErrorCode::DatabaseBusy);
            self.connection.take_if(|_| !is_locked);
            let error = StoreError::new(format!("{}: {error}", self.path.display()));
            error.excluding_all_writers(is_locked && 2 * start.elapsed() >= patience)
        })
    }
}

impl Store for Sqlite {
    fn load(&mut self) -> Result<Snapshot, StoreError> {
        self.with_connection(|connection, tables| {
            let transaction = connection.transaction()?;
            sql::check_schema(schema(&transaction, tables)?)?;
            let select = format!("SELECT {} FROM shardwheel_jobs", tables.columns());
            let mut select = transaction.prepare_cached(&select)?;
            let rows = select.query_map([], |row| read(row, tables))?.collect::<Result<_, _>>()?;
            Ok(Snapshot::new(SystemTime::now(), rows))
        })
    }

    fn save(&mut self, changes: &[Change]) -> Result<Snapshot, StoreError> {
        self.with_connection(|connection, tables| {
            // An empty save asks whether anybody could commit, which a long reader prevents too.
            let behaviour = if changes.is_empty() { Exclusive } else { Immediate };
            let transaction = connection.transaction_with_behavior(behaviour)?;
            sql::check_schema(schema(&transaction, tables)?)?;
            let rows = save(&transaction, tables, changes)?;
            transaction.commit()?;
            Ok(Snapshot::new(SystemTime::now(), rows))
        })
    }

    fn delete(&mut self, name: &str) -> Result<(), StoreError> {
        self.with_connection(|connection, _| {
            Ok(connection
                .execute("DELETE FROM shardwheel_jobs WHERE name = ?", [name])
                .map(drop)?)
        })
    }

    fn lease(&self) -> Duration {
        self.lease
    }
}

fn connect(path: &Path, setup: Setup, patience: Duration) -> sql::Result<(Connection, Tables)> {
    let mut flags = OpenFlags::default();
    flags.set(OpenFlags::SQLITE_OPEN_CREATE | OpenFlags::SQLITE_OPEN_URI, setup == Setup::AsNeeded);
    let (mut connection, mut tables) = (Connection::open_with_flags(path, flags)?, Tables::new(""));
    connection.busy_timeout(patience)?;
    let has_column = |connection: &Connection, table: &str, column: &str| {
        let select = "SELECT count(*) FROM pragma_table_info(?) WHERE name = ?";
        connection.query_row(select, [table, column], |row| row.get::<_, bool>(0))
    };
    if setup == Setup::AsNeeded {
        let transaction = connection.transaction_with_behavior(Immediate)?;
        let has_version = has_column(&transaction, &tables.schema, "version")?;
        if !has_version || schema(&transaction, &tables)?.is_none_or(|found| found == Row::SCHEMA) {
            transaction.execute_batch(&tables.create())?;
            if !has_column(&transaction, &tables.jobs, "notes")? {
                transaction.execute_batch("ALTER TABLE shardwheel_jobs ADD COLUMN notes TEXT")?;
            }
        }
        transaction.commit()?;
    } else if !has_column(&connection, &tables.jobs, "name")? {
        return Err("it has no table shardwheel_jobs, so no service has kept its jobs there".into());
    }
    sql::check_schema(schema(&connection, &tables)?)?;
    tables.has_notes = has_column(&connection, &tables.jobs, "notes")?;
    Ok((connection, tables))
}

fn schema(connection: &Connection, tables: &Tables) -> rusqlite::Result<Option<i64>> {
    connection.prepare_cached(&tables.select_version())?.query_row([], |row| row.get(0))
}

fn save(connection: &Connection, tables: &Tables, changes: &[Change]) -> sql::Result<Vec<Row>> {
    let columns = tables.columns();
    let mut upsert = connection.prepare_cached(&format!(
        "INSERT INTO shardwheel_jobs ({columns}) VALUES ({})
         ON CONFLICT (name) DO UPDATE SET {} WHERE version = ?",
        vec!["?"; tables.column_count()].join(", "),
        tables.assignments(),
    ))?;
    let select = format!("SELECT {columns} FROM shardwheel_jobs WHERE name = ?");
    let (mut select, mut rows) = (connection.prepare_cached(&select)?, Vec::new());
    for Change { row, replaces, not_before } in changes {
        if *not_before <= SystemTime::now() {
            let mut values: Vec<&dyn ToSql> = vec![&row.name, &row.version];
            values.extend(row.texts.iter().map(|text| text as &dyn ToSql));
            values.extend(row.integers.iter().map(|value| value as &dyn ToSql));
            values.extend(tables.has_notes.then_some(&row.notes as &dyn ToSql));
            values.push(replaces);
            upsert.execute(params_from_iter(values))?;
        }
        rows.extend(select.query_row([&row.name], |row| read(row, tables)).optional()?);
    }
    Ok(rows)
}

fn read(row: &rusqlite::Row<'_>, tables: &Tables) -> rusqlite::Result<Row> {
    let texts = TEXTS.map(|index| row.get(index)).collect::<Result<_, _>>()?;
    let integers = INTEGERS.map(|index| row.get(index)).collect::<Result<_, _>>()?;
    let notes = if tables.has_notes { row.get(INTEGERS.end)? } else { None };
    Ok(Row::new(row.get(0)?, row.get(1)?, texts, integers).with_notes(notes))
}
