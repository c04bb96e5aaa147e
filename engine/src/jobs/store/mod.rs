//! Jobs that the replicas of a service share through a database.
//!
//! Give [`Jobs::with_store`](crate::Jobs::with_store) a `Sqlite` or a `Postgres`, which come with the
//! features `sqlite` and `postgres`. Then:
//!
//! - Each scheduled time is run by one replica, whatever their clocks say. It runs again only if an
//!   attempt failed, or its replica died or lost its lease. Every attempt has the same
//!   [`scheduled_wall`](crate::Tick::scheduled_wall).
//! - If every replica was down, one run makes up for the missed times, and
//!   [`skipped`](crate::Tick::skipped) counts the rest.
//! - A job's pause, manual runs, schedule and status hold for all replicas, and survive restarts.
//! - While the database is away no run starts. The [status](crate::JobStatus::error) and
//!   [`on_failure`](crate::Jobs::on_failure) say why, and the jobs go on when it is back.

// A job is one row, and every change of it is a compare-and-swap on the row's version: a replica works
// out the next `Record` from the last one that it saw, and starts over if another came first. So all
// the rules are in `record`, and a database only loads and saves. One thread does that (`worker`),
// with a `Member` for each job. The job's own threads never wait for it: they see a `mirror` of the
// row, and leave their operations there.

mod clock;
mod integer;
mod link;
mod member;
mod mirror;
mod operation;
#[cfg(feature = "postgres")]
mod postgres;
mod record;
mod row;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod sql;
#[cfg(feature = "sqlite")]
mod sqlite;
mod sync;
mod text;
mod times;
mod triggers;
mod worker;

pub(super) use mirror::Replica;
#[cfg(feature = "postgres")]
pub use postgres::Postgres;
pub use row::Row;
#[cfg(feature = "sqlite")]
pub use sqlite::Sqlite;
pub use sync::SyncJobs;

use std::error::Error;
use std::fmt;
use std::iter::successors;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

const DEFAULT_LEASE: Duration = Duration::from_secs(30);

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

/// A store could not be used. Its text includes the whole chain of causes.
#[derive(Clone, Debug)]
pub struct StoreError(Arc<dyn Error + Send + Sync>);

impl StoreError {
    /// Wraps a client's error, or a message.
    pub fn new(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(cause.into().into())
    }

    /// The error that was wrapped.
    pub fn get_ref(&self) -> &(dyn Error + Send + Sync + 'static) {
        &*self.0
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0)?;
        successors(self.0.source(), |&error| error.source())
            .try_for_each(|cause| write!(f, ": {cause}"))
    }
}

impl Error for StoreError {}
