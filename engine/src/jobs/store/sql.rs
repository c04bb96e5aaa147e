//! The SQL that both databases share. Only this crate's own column names are ever written into it.

use super::{Row, StoreError};
use std::error::Error;

pub(super) type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// The columns after the name, in the order of a [`Row`]'s fields.
fn values() -> impl Iterator<Item = &'static str> {
    ["version"].iter().chain(Row::TEXT_COLUMNS).chain(Row::INTEGER_COLUMNS).copied()
}

pub(super) fn columns() -> String {
    values().fold("name".to_owned(), |list, column| list + ", " + column)
}

/// What an upsert sets.
pub(super) fn assignments() -> String {
    values().map(|column| format!("{column} = excluded.{column}")).collect::<Vec<_>>().join(", ")
}

pub(super) const CREATE_SCHEMA_TABLE: &str =
    "CREATE TABLE IF NOT EXISTS shardwheel_schema (version BIGINT NOT NULL)";

pub(super) const SELECT_SCHEMA: &str = "SELECT max(version) FROM shardwheel_schema";

/// To be run under a lock, after [`CREATE_SCHEMA_TABLE`].
pub(super) fn create_jobs_table() -> String {
    let texts = Row::TEXT_COLUMNS.iter().map(|column| format!(", {column} TEXT"));
    let integers = Row::INTEGER_COLUMNS.iter().map(|column| format!(", {column} BIGINT"));
    format!(
        "CREATE TABLE IF NOT EXISTS shardwheel_jobs
            (name TEXT NOT NULL PRIMARY KEY, version BIGINT NOT NULL{});
         INSERT INTO shardwheel_schema SELECT {} WHERE NOT EXISTS (SELECT 1 FROM shardwheel_schema)",
        texts.chain(integers).collect::<String>(),
        Row::SCHEMA,
    )
}

pub(super) fn check_schema(found: Option<i64>) -> Result<()> {
    let known = Row::SCHEMA;
    match found {
        Some(found) if found == known => Ok(()),
        Some(found) if found > known => Err(format!(
            "the tables have schema version {found}, which is newer than the version {known} that \
             this release of shardwheel knows"
        )
        .into()),
        _ => Err("the table shardwheel_schema holds no valid version".into()),
    }
}

pub(super) fn wrap<T>(result: Result<T>) -> std::result::Result<T, StoreError> {
    result.map_err(StoreError::new)
}

/// Where the texts and the integers are among the [`columns`].
pub(super) fn positions() -> [std::ops::Range<usize>; 2] {
    let integers = 2 + Row::TEXT_COLUMNS.len();
    [2..integers, integers..integers + Row::INTEGER_COLUMNS.len()]
}
