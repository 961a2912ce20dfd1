//! Folds the log into the file, also on a SQLite that has the WAL-reset bug. The app's other
//! dependencies may decide which SQLite is linked.
//!
//! The bug corrupts a file if one connection restarts the log just as another begins a checkpoint.
//! Only a writer restarts the log, so these checkpoints run while our own writer holds the write
//! lock. `wal_checkpoint(FULL)` would not do, since it goes on without that lock if it cannot get it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::error::OpenError;
use crate::storage::StoreError;

/// Less than for SQLite's own checkpoints, because other processes wait for these.
const LOG_BYTES: i64 = 8 << 20;

/// Waits of a millisecond. SQLite's own growing waits would starve one of two busy processes.
const BUSY_TRIES: i32 = 1500;
/// Deliveries wait while the log is emptied.
const EMPTY_LOG_WAIT: Duration = Duration::from_millis(50);

pub(super) fn wait_for_lock(tries: i32) -> bool {
    std::thread::sleep(Duration::from_millis(1));
    tries < BUSY_TRIES
}

/// Returns `false` if another connection is still using the log.
pub(super) fn empty_log(
    writer: &mut Connection,
    checkpointer: Option<&Checkpointer>,
) -> rusqlite::Result<bool> {
    if let Some(checkpointer) = checkpointer {
        return checkpointer.empty_log(writer);
    }
    writer.busy_timeout(EMPTY_LOG_WAIT)?;
    let is_busy =
        writer.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
    writer.busy_handler(Some(wait_for_lock))?;
    Ok(!is_busy?)
}

pub(super) struct Checkpointer {
    /// A connection cannot run a checkpoint within its own transaction.
    connection: Connection,
    log: PathBuf,
}

pub(super) fn has_wal_reset_bug(version: i32) -> bool {
    !matches!(version, 3_044_006..3_045_000 | 3_050_007..3_051_000 | 3_051_003..)
}

/// Refuses to move into a file that the app uses too, since its checkpoints are not ours to order.
pub(super) fn check_unshared(connection: &Connection, path: &Path) -> Result<(), OpenError> {
    const OTHER_TABLES: &str = "SELECT 1 FROM sqlite_master
        WHERE type = 'table' AND name NOT GLOB 'hookproof_*' AND name NOT GLOB 'sqlite_*'";
    if !connection.prepare(OTHER_TABLES)?.exists([])? {
        return Ok(());
    }
    let message = format!(
        "{path:?} holds other tables, and the WAL-reset bug of the linked SQLite {} can corrupt a \
         file that is shared; give hookproof a file of its own, or link SQLite 3.51.3 or later. \
         It was left untouched",
        rusqlite::version()
    );
    Err(StoreError::invalid_config(message).into())
}

impl Checkpointer {
    /// `writer` has the file at `path` open, with its automatic checkpoints turned off.
    pub(super) fn take_over(writer: &Connection, path: &Path) -> rusqlite::Result<Self> {
        // A restart cuts the log back to this size, so a larger one holds at least that much.
        writer.pragma_update(None, "journal_size_limit", LOG_BYTES)?;
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
        // SQLite has followed any symbolic link.
        let mut log = writer.path().map_or(path, Path::new).as_os_str().to_owned();
        log.push("-wal");
        Ok(Self { connection, log: log.into() })
    }

    /// Call this after a commit. Only the next commit can shrink the log.
    pub(super) fn run_if_due(&self, writer: &mut Connection) -> rusqlite::Result<()> {
        if self.log_bytes() > LOG_BYTES { self.run(writer) } else { Ok(()) }
    }

    fn run(&self, writer: &mut Connection) -> rusqlite::Result<()> {
        let _write_lock = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
        self.connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))
    }

    /// The first commit after a checkpoint restarts the log, and cuts it off after its own pages.
    fn empty_log(&self, writer: &mut Connection) -> rusqlite::Result<bool> {
        const WRITE_ONE_PAGE: &str = "UPDATE hookproof_schema SET version = -version";
        self.run(writer)?;
        writer.pragma_update(None, "journal_size_limit", 0)?;
        let written = writer.transaction().and_then(|transaction| {
            transaction.execute_batch(WRITE_ONE_PAGE)?;
            transaction.execute_batch(WRITE_ONE_PAGE)?;
            transaction.commit()
        });
        writer.pragma_update(None, "journal_size_limit", LOG_BYTES)?;
        let page_size: i64 = writer.pragma_query_value(None, "page_size", |row| row.get(0))?;
        written.map(|()| self.log_bytes() < 2 * page_size)
    }

    fn log_bytes(&self) -> i64 {
        self.log.metadata().map_or(0, |log| log.len().cast_signed())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_mended_versions_keep_their_own_checkpoints() {
        let affected = [3_044_005, 3_045_000, 3_046_000, 3_050_006, 3_051_000, 3_051_002];
        assert!(affected.into_iter().all(has_wal_reset_bug));
        let mended = [3_044_006, 3_050_007, 3_051_003, 3_053_000];
        assert!(!mended.into_iter().any(has_wal_reset_bug));
    }

    #[test]
    fn the_log_is_folded_only_under_the_write_lock_and_stays_small() {
        const WRITE_10_MB: &str = "INSERT INTO notes VALUES (zeroblob(10000000))";
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("notes.db");
        let megabytes = |name| folder.path().join(name).metadata().unwrap().len() / 1_000_000;
        let [mut writer, other] = [(); 2].map(|()| Connection::open(&path).unwrap());
        writer.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE notes (note)").unwrap();
        writer.pragma_update(None, "wal_autocheckpoint", 0).unwrap();
        writer.busy_timeout(std::time::Duration::ZERO).unwrap();
        let checkpointer = Checkpointer::take_over(&writer, &path).unwrap();

        writer.execute_batch(WRITE_10_MB).unwrap();
        other.execute_batch("BEGIN IMMEDIATE").unwrap();
        checkpointer.run_if_due(&mut writer).unwrap_err();
        assert_eq!(megabytes("notes.db"), 0);
        other.execute_batch("COMMIT").unwrap();

        for _ in 0..3 {
            writer.execute_batch(WRITE_10_MB).unwrap();
            checkpointer.run_if_due(&mut writer).unwrap();
        }
        assert_eq!(["notes.db", "notes.db-wal"].map(megabytes), [40, 10]);
    }
}
