//! Loading and saving rows.

use super::connection::{Connection, Parameters};
use crate::jobs::store::row::Row;
use crate::jobs::store::sql::{self, INTEGERS, TEXTS, Tables};
use crate::jobs::store::table::{Change, Snapshot};
use postgres::types::{ToSql, Type};
use std::collections::HashSet;
use std::time::SystemTime;

/// The most rows that one statement loads. More would come nearer to a statement's time limit.
const PAGE: usize = 2_000;

pub(super) fn load(connection: &Connection, tables: &Tables) -> sql::Result<Snapshot> {
    let mut rows: Vec<Row> = Vec::new();
    loop {
        let after = rows.last().map(|row| row.name.clone());
        let condition = format!("$1 IS NULL OR name > $1 ORDER BY name LIMIT {PAGE}");
        let page = select(connection, tables, &condition, vec![(Box::new(after), Type::TEXT)])?;
        let is_last = page.rows.len() < PAGE;
        rows.extend(page.rows);
        if is_last {
            return Ok(Snapshot::new(page.now, rows));
        }
    }
}

pub(super) fn save(
    connection: &Connection,
    tables: &Tables,
    changes: &[Change],
) -> sql::Result<Snapshot> {
    fn column<T>(
        changes: &[Change],
        kind: Type,
        value: impl Fn(&Change) -> T,
    ) -> (Box<dyn ToSql + Send + Sync>, Type)
    where
        T: ToSql + Send + Sync + 'static,
    {
        (Box::new(changes.iter().map(value).collect::<Vec<_>>()), kind)
    }

    let text = |value: &dyn Fn(&Row) -> Option<String>| {
        column(changes, Type::TEXT_ARRAY, |c| value(&c.row))
    };
    let integer = |value: &dyn Fn(&Change) -> Option<i64>| column(changes, Type::INT8_ARRAY, value);
    let mut arrays = vec![text(&|row| Some(row.name.clone())), integer(&|c| Some(c.row.version))];
    arrays.extend((0..TEXTS.len()).map(|index| text(&|row| row.texts[index].clone())));
    arrays.extend((0..INTEGERS.len()).map(|index| integer(&|c| c.row.integers[index])));
    arrays.extend(tables.has_notes.then(|| text(&|row| row.notes.clone())));
    arrays.extend([
        integer(&|c| c.replaces),
        column(changes, Type::TIMESTAMPTZ_ARRAY, |c| c.not_before),
    ]);
    let answer = connection.query(upsert(tables, arrays.len()), arrays)?;
    let answer = answer.first().ok_or("the database did not tell the time")?;
    let (now, made): (SystemTime, Vec<&str>) = (answer.try_get(0)?, answer.try_get(1)?);

    let made = HashSet::<_>::from_iter(made);
    let (made, refused): (Vec<_>, Vec<_>) =
        changes.iter().map(|change| &change.row).partition(|row| made.contains(&*row.name));
    let refused: Vec<_> = refused.iter().map(|row| row.name.clone()).collect();
    let mut snapshot = match refused[..] {
        [] => Snapshot::new(now, Vec::new()),
        _ => select(
            connection,
            tables,
            "name = ANY($1)",
            vec![(Box::new(refused), Type::TEXT_ARRAY)],
        )?,
    };
    snapshot.rows.extend(made.into_iter().cloned());
    Ok(snapshot)
}

pub(super) fn delete(connection: &Connection, tables: &Tables, name: &str) -> sql::Result<()> {
    let statement = format!("DELETE FROM {} WHERE name = $1", tables.jobs);
    connection.query(statement, vec![(Box::new(name.to_owned()), Type::TEXT)]).map(drop)
}

fn select(
    connection: &Connection,
    tables: &Tables,
    condition: &str,
    parameters: Parameters,
) -> sql::Result<Snapshot> {
    // The join gives the time and the schema's version even if no job is found.
    let statement = format!(
        "SELECT jobs.*, clock_timestamp(), schema_version FROM ({}) AS meta (schema_version)
         LEFT JOIN (SELECT {} FROM {} WHERE {condition}) AS jobs ON true ORDER BY name",
        tables.select_version(),
        tables.columns(),
        tables.jobs,
    );
    let (found, mut rows) = (connection.query(statement, parameters)?, Vec::new());
    let last = found.last().ok_or("the database did not tell the time")?;
    sql::check_schema(last.try_get(tables.column_count() + 1)?)?;
    for row in &found {
        let Some(name) = row.try_get(0)? else { continue };
        let texts = TEXTS.map(|index| row.try_get(index)).collect::<Result<_, _>>()?;
        let integers = INTEGERS.map(|index| row.try_get(index)).collect::<Result<_, _>>()?;
        let notes = if tables.has_notes { row.try_get(INTEGERS.end)? } else { None };
        rows.push(Row::new(name, row.try_get(1)?, texts, integers).with_notes(notes));
    }
    Ok(Snapshot::new(last.try_get(tables.column_count())?, rows))
}

/// It passes over locked rows, so that one of them cannot hold up the other jobs. Only the inserts can
/// wait. They come first, in the order of their names, so two replicas cannot deadlock.
fn upsert(tables: &Tables, arrays: usize) -> String {
    let arrays: Vec<_> = (1..=arrays).map(|number| format!("${number}")).collect();
    let (arrays, columns, assignments) =
        (arrays.join(", "), tables.columns(), tables.assignments());
    let jobs = &tables.jobs;
    format!(
        "WITH changes ({columns}, replaces, not_before) AS (SELECT * FROM unnest({arrays})),
         due AS (SELECT * FROM changes WHERE not_before <= clock_timestamp()),
         inserted AS (
             INSERT INTO {jobs} ({columns})
             SELECT {columns} FROM due
             WHERE NOT EXISTS (SELECT FROM {jobs} AS stored WHERE stored.name = due.name)
             ORDER BY name ON CONFLICT (name) DO NOTHING
             RETURNING name
         ),
         locked AS (
             SELECT due.* FROM {jobs} AS stored
             JOIN due ON stored.name = due.name AND stored.version = due.replaces
             FOR NO KEY UPDATE OF stored SKIP LOCKED
         ),
         updated AS (
             UPDATE {jobs} AS stored SET {assignments} FROM locked AS excluded
             WHERE stored.name = excluded.name AND stored.version = excluded.replaces
             RETURNING stored.name
         )
         SELECT clock_timestamp(), ARRAY(SELECT name FROM inserted UNION ALL SELECT name FROM updated)"
    )
}
