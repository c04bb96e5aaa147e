//! The SQL that both databases share. Of what a user gives, only a schema's quoted name is written into it.

use super::row::Row;
use std::error::Error;
use std::ops::Range;

pub(super) type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// Where the texts and the integers are among the [`columns`](Tables::columns). The notes follow them.
pub(super) const TEXTS: Range<usize> = 2..2 + Row::TEXT_COLUMNS.len();
pub(super) const INTEGERS: Range<usize> = TEXTS.end..TEXTS.end + Row::INTEGER_COLUMNS.len();

/// The two tables of one store.
#[derive(Clone, Debug)]
pub(super) struct Tables {
    pub(super) jobs: String,
    pub(super) schema: String,
    /// False for a table of 0.3 that could not be altered.
    pub(super) has_notes: bool,
}

impl Tables {
    /// `prefix` is empty, or a quoted schema and a dot.
    pub(super) fn new(prefix: &str) -> Self {
        Self {
            jobs: format!("{prefix}shardwheel_jobs"),
            schema: format!("{prefix}shardwheel_schema"),
            has_notes: true,
        }
    }

    /// In the order of a [`Row`]'s fields.
    pub(super) fn columns(&self) -> String {
        self.values().fold("name".to_owned(), |list, column| list + ", " + column)
    }

    pub(super) fn column_count(&self) -> usize {
        1 + self.values().count()
    }

    /// What an upsert sets.
    pub(super) fn assignments(&self) -> String {
        self.values()
            .map(|column| format!("{column} = excluded.{column}"))
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub(super) fn select_version(&self) -> String {
        format!("SELECT max(version) FROM {}", self.schema)
    }

    /// Creates what is missing. Replicas run it under a lock.
    pub(super) fn create(&self) -> String {
        let texts = Row::TEXT_COLUMNS.iter().map(|column| format!("    {column} TEXT,\n"));
        let integers = Row::INTEGER_COLUMNS.iter().map(|column| format!("    {column} BIGINT,\n"));
        let (Self { jobs, schema, .. }, columns) =
            (self, texts.chain(integers).collect::<String>());
        format!(
            "CREATE TABLE IF NOT EXISTS {schema} (version BIGINT NOT NULL);\n\
             INSERT INTO {schema} SELECT {} WHERE NOT EXISTS (SELECT 1 FROM {schema});\n\
             CREATE TABLE IF NOT EXISTS {jobs} (\n    name TEXT NOT NULL PRIMARY KEY,\n    \
             version BIGINT NOT NULL,\n{columns}    notes TEXT\n);\n",
            Row::SCHEMA,
        )
    }

    /// The columns after the name.
    fn values(&self) -> impl Iterator<Item = &'static str> {
        let columns = ["version"].iter().chain(Row::TEXT_COLUMNS).chain(Row::INTEGER_COLUMNS);
        columns.copied().chain(self.has_notes.then_some("notes"))
    }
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

/// Whether a store may create its tables and add to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Setup {
    AsNeeded,
    Never,
}
