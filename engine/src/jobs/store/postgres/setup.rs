//! Finding the tables, and creating what is missing of them.

use super::connection::Connection;
use crate::jobs::store::sql::{self, Setup, Tables};
use postgres::types::Type;

/// The key of the advisory lock under which the tables are created. It spells "shardwhl".
const CREATION_LOCK: i64 = 0x7368_6172_6477_686c;

const SURVEY: &str = "
    WITH own AS (SELECT coalesce($1, current_schema()::text) AS name),
    tables AS (
        SELECT class.oid, relname, nspname::text FROM pg_class AS class
        JOIN pg_namespace AS space ON space.oid = relnamespace
        WHERE relname IN ('shardwheel_jobs', 'shardwheel_schema')
    )
    SELECT current_setting('server_encoding'), name,
        (SELECT nspname FROM tables WHERE oid = to_regclass('shardwheel_jobs')),
        (SELECT count(*) FROM tables WHERE nspname = name),
        EXISTS (SELECT FROM tables WHERE nspname = name AND relname = 'shardwheel_schema'),
        EXISTS (SELECT FROM tables JOIN pg_attribute ON attrelid = tables.oid
                WHERE nspname = name AND attname = 'notes'),
        EXISTS (SELECT FROM tables JOIN pg_class USING (oid)
                WHERE nspname = name AND tables.relname = 'shardwheel_jobs' AND pg_has_role(relowner, 'USAGE'))
    FROM own";

pub(super) fn find_tables(
    connection: &Connection,
    given: Option<&str>,
    setup: Setup,
) -> sql::Result<Tables> {
    let found =
        connection.query(SURVEY.into(), vec![(Box::new(given.map(str::to_owned)), Type::TEXT)])?;
    let found = found.first().ok_or("the database did not describe itself")?;
    let encoding: &str = found.try_get(0)?;
    if !matches!(encoding, "UTF8" | "SQL_ASCII") {
        return Err(format!("the database's encoding is {encoding}, and jobs need UTF8").into());
    }
    let schema = found
        .try_get::<_, Option<&str>>(1)?
        .ok_or("the search path has no schema that the role may use")?;
    let on_the_path: Option<&str> = found.try_get(2)?;
    if let Some(other) = on_the_path.filter(|&other| other != schema && given.is_none()) {
        return Err(format!(
            "the role's own schema {schema:?} has no jobs, but the schema {other:?} has some, which may be \
             another service's: name the schema to use, as with `Postgres::with_schema`"
        )
        .into());
    }
    let (count, has_version, has_notes, is_owner): (i64, bool, bool, bool) =
        (found.try_get(3)?, found.try_get(4)?, found.try_get(5)?, found.try_get(6)?);
    let mut tables = tables_in(schema);
    let mut version = None;
    if has_version {
        version = connection
            .query(tables.select_version(), Vec::new())?
            .first()
            .map_or(Ok(None), |row| row.try_get(0))?;
    }
    version.map(|version| sql::check_schema(Some(version))).transpose()?;
    // Only if something is missing, since a role may use the tables without the right to create any.
    match (count == 2 && version.is_some(), setup) {
        (false, Setup::Never) => {
            return Err(format!("the schema {schema:?} has no table shardwheel_jobs, so no service has kept its jobs there").into());
        }
        (false, Setup::AsNeeded) => {
            let (create, add_notes) = (tables.create(), add_notes(&tables));
            connection.execute(&format!(
                "SELECT pg_advisory_xact_lock({CREATION_LOCK}); {create} {add_notes}"
            ))?;
        }
        // While this waits for its lock, every other use of the table waits behind it.
        (true, Setup::AsNeeded) if !has_notes && is_owner => {
            tables.has_notes = connection
                .execute(&format!("SET LOCAL lock_timeout = '500ms'; {}", add_notes(&tables)))
                .is_ok();
        }
        (true, _) => tables.has_notes = has_notes,
    }
    Ok(tables)
}

pub(super) fn statements(schema: &str, role: &str) -> String {
    let (tables, schema, role) = (tables_in(schema), quoted(schema), quoted(role));
    format!(
        "CREATE SCHEMA IF NOT EXISTS {schema};\n{}{}\n\
         GRANT USAGE ON SCHEMA {schema} TO {role};\n\
         GRANT SELECT ON {} TO {role};\n\
         GRANT SELECT, INSERT, UPDATE, DELETE ON {} TO {role};\n",
        tables.create(),
        add_notes(&tables),
        tables.schema,
        tables.jobs,
    )
}

fn add_notes(tables: &Tables) -> String {
    format!("ALTER TABLE {} ADD COLUMN IF NOT EXISTS notes TEXT;", tables.jobs)
}

fn tables_in(schema: &str) -> Tables {
    Tables::new(&format!("{}.", quoted(schema)))
}

fn quoted(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}
