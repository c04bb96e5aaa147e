//! What a database has to do for the jobs.

use super::row::Row;
use std::error::Error;
use std::fmt;
use std::iter::successors;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub(super) const DEFAULT_LEASE: Duration = Duration::from_secs(30);

pub(super) fn bounded_lease(lease: Duration) -> Duration {
    lease.clamp(Duration::from_millis(100), Duration::from_secs(86_400))
}

/// A table with one [`Row`] for each job.
///
/// Its methods block. [`Jobs`](crate::Jobs) calls them, and drops the store, on a thread of its own.
/// After an error it calls them again, so they should connect anew when they have to.
pub trait Store: Send + 'static {
    /// Reads every row. It first creates the table, if that is missing.
    ///
    /// # Errors
    /// If the database cannot be used, or its schema is newer than [`Row::SCHEMA`].
    fn load(&mut self) -> Result<Snapshot, StoreError>;

    /// Makes each of the changes whose conditions hold, checking and writing a row in one atomic
    /// step. No two are for the same row, and there may be none. It may leave out a change whose row
    /// is locked, which is then sent again.
    ///
    /// Returns the rows with these names. One that was changed has the version that was written, even
    /// if it has changed again since. The others are as the table has them.
    ///
    /// # Errors
    /// If the database cannot be used. The changes may have been made all the same.
    fn save(&mut self, changes: &[Change]) -> Result<Snapshot, StoreError>;

    /// Deletes the row with this name, if there is one. Only [`Client::forget`](super::Client::forget)
    /// calls it.
    ///
    /// # Errors
    /// If the database cannot be used. By default, always.
    fn delete(&mut self, name: &str) -> Result<(), StoreError> {
        Err(StoreError::new(format!("this store cannot delete a row, such as that of {name:?}")))
    }

    /// How long a replica may be silent before another takes over its runs. The default is 30 s.
    /// Anything under 100 ms or over a day counts as that limit.
    fn lease(&self) -> Duration {
        DEFAULT_LEASE
    }
}

/// Rows, and the time at which a [`Store`] read them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Snapshot {
    /// A reading of the database's clock, taken during the call.
    pub now: SystemTime,
    /// In any order.
    pub rows: Vec<Row>,
}

impl Snapshot {
    /// The answer to a call.
    pub fn new(now: SystemTime, rows: Vec<Row>) -> Self {
        Self { now, rows }
    }
}

/// A row to [save](Store::save), if two conditions hold.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// What to write.
    pub row: Row,
    /// If the table has a row of that name, it must have this version. `None` matches no version.
    pub replaces: Option<i64>,
    /// The database's clock must have reached this time.
    pub not_before: SystemTime,
}

impl Change {
    /// One whose conditions never hold, so that the store only returns the row as it has it.
    pub(super) fn only_read(row: Row) -> Self {
        let the_year_2262 = SystemTime::UNIX_EPOCH + Duration::from_nanos(i64::MAX as u64);
        Self { row, replaces: None, not_before: the_year_2262 }
    }
}

/// A store could not be used. Its text includes the whole chain of causes.
#[derive(Clone, Debug)]
pub struct StoreError {
    cause: Arc<dyn Error + Send + Sync>,
    excludes_all_writers: bool,
}

impl StoreError {
    /// Wraps a client's error, or a message.
    pub fn new(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { cause: cause.into().into(), excludes_all_writers: false }
    }

    /// The error that was wrapped.
    pub fn get_ref(&self) -> &(dyn Error + Send + Sync + 'static) {
        &*self.cause
    }

    /// Says that for a third of a lease no replica could write, and so none can take a run over.
    #[cfg(feature = "sqlite")]
    pub(super) fn excluding_all_writers(self, excludes_all_writers: bool) -> Self {
        Self { excludes_all_writers, ..self }
    }

    pub(super) fn excludes_all_writers(&self) -> bool {
        self.excludes_all_writers
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.cause)?;
        successors(self.cause.source(), |&error| error.source())
            .try_for_each(|cause| write!(f, ": {cause}"))
    }
}

impl Error for StoreError {}
