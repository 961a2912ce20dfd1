//! What is checked when a file is opened. None of it takes longer for a larger file.

use std::path::Path;

use rusqlite::Connection;

use super::error::OpenError;
use super::migrate;
use crate::storage::{StoreError, StoreErrorKind};

/// In a file up to this size, every page of our tables is checked.
const SMALL_FILE_BYTES: i64 = 8 << 20;
/// In a larger one, this many rows are read from the start of each table and index.
const SAMPLE_ROWS: u32 = 5000;

pub(super) fn check_tables(
    connection: &Connection,
    path: &Path,
    tables: &[&str],
) -> Result<(), OpenError> {
    const SIZE: &str = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    let is_small = connection.query_row(SIZE, [], |row| row.get::<_, i64>(0))? <= SMALL_FILE_BYTES;
    for table in tables {
        let is_sound = migrate::has_table(connection, table)?
            && if is_small {
                let check = format!("PRAGMA quick_check({table})");
                connection.query_row(&check, [], |row| row.get::<_, String>(0))? == "ok"
            } else {
                read_first_rows(connection, table).map(|()| true)?
            };
        if !is_sound {
            let message = format!(
                "SQLite at {path:?}: the table {table} is corrupt or missing; restore a backup or \
                 use another path. The file was left untouched"
            );
            return Err(StoreError::of(StoreErrorKind::Corrupt, message).into());
        }
    }
    Ok(())
}

/// SQLite reports a damaged page as an error when it meets one.
fn read_first_rows(connection: &Connection, table: &str) -> rusqlite::Result<()> {
    // The user's own indexes are left out.
    const INDEXES: &str = "SELECT name, coalesce(sql, '') FROM sqlite_master
        WHERE type = 'index' AND tbl_name = ?1 AND (sql IS NULL OR name GLOB ?1 || '_*')";
    let mut find = connection.prepare(INDEXES)?;
    let ways = find.query_map([table], |row| {
        let (name, sql): (String, String) = row.try_into()?;
        // An index that has a condition can be read only with that condition.
        let condition = sql.split_once(" WHERE ").map_or("true", |(_, condition)| condition);
        Ok(format!(r#"INDEXED BY "{}" WHERE {condition}"#, name.replace('"', r#""""#)))
    })?;
    for way in ways.chain([Ok("NOT INDEXED".to_owned())]) {
        let read =
            format!("SELECT count(*) FROM (SELECT 1 FROM {table} {} LIMIT {SAMPLE_ROWS})", way?);
        connection.query_row(&read, [], |_| Ok(()))?;
    }
    Ok(())
}
