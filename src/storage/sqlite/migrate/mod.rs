//! Creates a component's tables or migrates them. Its version is a row of `hookproof_schema`.

#[cfg(test)]
mod tests;

use std::path::Path;

use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use super::error::OpenError;
use crate::storage::Schema;
use crate::storage::migration::check_version;

/// `user_version` is left to the user, whose tables may share the file.
const VERSIONS: &str = "CREATE TABLE IF NOT EXISTS hookproof_schema (
    component TEXT PRIMARY KEY,
    version INTEGER NOT NULL
)";

const RECORD_VERSION: &str = "INSERT INTO hookproof_schema VALUES (?1, ?2)
    ON CONFLICT DO UPDATE SET version = ?2 WHERE version <> ?2";

/// The component's version in this file, or 0 if the file has no such component.
pub(super) fn read_version(
    connection: &Connection,
    path: &Path,
    schema: &Schema,
) -> Result<i64, OpenError> {
    if !has_table(connection, "hookproof_schema")? {
        return Ok(0);
    }
    let select = "SELECT version FROM hookproof_schema WHERE component = ?1";
    let version = connection.query_row(select, [schema.component], |row| row.get(0)).optional()?;
    let Some(version) = version else { return Ok(0) };
    check_version(&format!("SQLite at {path:?}"), version, schema.version())?;
    Ok(version)
}

/// Applies all missing migrations in one transaction, so that a kill leaves the file as it was.
pub(super) fn apply(
    connection: &mut Connection,
    path: &Path,
    schema: &Schema,
) -> Result<(), OpenError> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have migrated the file while this one waited for the lock.
    let version = read_version(&transaction, path, schema)?;
    if (1..schema.version()).contains(&version) {
        tracing::info!(?path, version = schema.version(), "migrating the file");
    }
    transaction.execute_batch(VERSIONS)?;
    for script in schema.scripts_from(version) {
        transaction.execute_batch(script)?;
    }
    // This runs even if it changes nothing, so that a read-only file is refused at the start.
    transaction.execute(RECORD_VERSION, (schema.component, schema.version()))?;
    Ok(transaction.commit()?)
}

pub(super) fn has_table(connection: &Connection, name: &str) -> rusqlite::Result<bool> {
    connection.prepare("SELECT 1 FROM sqlite_master WHERE name = ?1")?.exists([name])
}
