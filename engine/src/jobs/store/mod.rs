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
//! - A [`Client`] operates the jobs from outside.

// A job is one row, and every change of it is a compare-and-swap on the row's version: a replica works
// out the next `Record` from the last one that it saw, and starts over if another came first. So all
// the rules are in `life`, and a database only loads and saves. One thread does that (`worker`), with a
// `Member` for each job. The job's own threads never wait for it: they see a `mirror` of the row, and
// leave their operations there.

mod client;
mod clock;
mod integer;
mod link;
mod member;
mod mirror;
mod notes;
#[cfg(feature = "postgres")]
mod postgres;
mod replica;
mod roster;
mod row;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod sql;
#[cfg(feature = "sqlite")]
mod sqlite;
mod stored;
mod sync;
mod table;
#[cfg(all(test, feature = "cron", feature = "sqlite"))]
mod tests;
mod text;
mod triggers;
mod worker;

pub use client::{Client, ClientError, ClientErrorKind};
#[cfg(feature = "postgres")]
pub use postgres::Postgres;
pub(super) use replica::Replica;
pub use row::Row;
#[cfg(feature = "sqlite")]
pub use sqlite::Sqlite;
pub use sync::SyncJobs;
pub use table::{Change, Snapshot, Store, StoreError};
