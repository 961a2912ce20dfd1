//! Opens a file, and writes nothing until it is known to be sound and of a version that we know.

use std::fs::OpenOptions;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::checkpoint::{Checkpointer, check_unshared, has_wal_reset_bug, wait_for_lock};
use super::component::Component;
use super::error::{OpenError, describe};
use super::{check, migrate};
use crate::base::{lock, shown_path};
use crate::storage::{Schema, StoreError};

const OPEN_TRIES: u32 = 8;
/// How long all tries together wait for the lock of an old file, which another process may be migrating.
const MIGRATION_TIMEOUT: Duration = Duration::from_secs(600);
/// How much log is folded into the file at a time. A page that changed often is copied once.
const CHECKPOINT_BYTES: i64 = 48 << 20;

const SETTINGS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA cache_size = -16384;
    PRAGMA journal_size_limit = 67108864;";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OpenMode {
    CreateOrMigrate,
    /// The file and the component's tables must exist. They must need no migration.
    Existing,
}

pub(super) fn open(
    path: &Path,
    component: &Component,
    mode: OpenMode,
) -> Result<Connection, StoreError> {
    if path.as_os_str().is_empty() {
        return Err(StoreError::invalid_config("the SQLite path is empty; give a file's path"));
    }
    // SQLite may read `file:` as a URI even when it is told not to.
    let text = path.to_string_lossy();
    if text.starts_with("file:") || text.contains("://") && !path.exists() {
        return Err(StoreError::invalid_config("the SQLite path is a URL; give a file's path"));
    }
    if mode == OpenMode::Existing && !path.is_file() {
        let message = format!("{} is not a file that exists", shown_path(path));
        return Err(StoreError::invalid_config(message));
    }
    if text != ":memory:" {
        create_if_missing(path)?;
    }
    let mut tries = 1;
    loop {
        match try_open(path, component, mode) {
            Ok(opened) => return Ok(opened),
            // Processes that switch to WAL together get this at once, without the busy handler.
            Err(OpenError::Driver(error))
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && tries < OPEN_TRIES =>
            {
                std::thread::sleep(Duration::from_millis(fastrand::u64(1..=10 << tries)));
                tries += 1;
            }
            Err(OpenError::Driver(error)) => return Err(describe(path, &error)),
            Err(OpenError::Refused(error)) => return Err(error),
        }
    }
}

/// SQLite would let every user read a new file. It gives the file's mode to `-wal` and `-shm`.
fn create_if_missing(path: &Path) -> Result<(), StoreError> {
    // Closing a file drops all of this process's locks on it, so no other thread may be using it yet.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = lock(&TURN);
    if path.exists() {
        return Ok(());
    }
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(path).map(drop).map_err(|error| {
        StoreError::invalid_config(format!(
            "SQLite at {}: {error}; its folder must exist and be writable",
            shown_path(path)
        ))
    })
}

/// `None` where SQLite's own checkpoints are safe.
pub(super) fn open_checkpointer(
    writer: &Connection,
    path: &Path,
) -> Result<Option<Checkpointer>, StoreError> {
    let is_needed = has_wal_reset_bug(rusqlite::version_number()) && writer.path() != Some("");
    let checkpointer = is_needed.then(|| Checkpointer::take_over(writer, path));
    checkpointer.transpose().map_err(|error| describe(path, &error))
}

/// A connection to the file of `writer` for each `Reader`. A database in memory has no file.
pub(super) fn open_readers(
    writer: &Connection,
    path: &Path,
    component: &Component,
) -> Result<Vec<Connection>, StoreError> {
    let open = |_| {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        #[allow(unused_mut, reason = "only some versions of rusqlite need it")]
        let mut reader = Connection::open_with_flags(path, flags)?;
        reader.busy_handler(Some(wait_for_lock))?;
        (component.prepare)(&reader).map(|()| reader)
    };
    let count = if writer.path() == Some("") { 0 } else { 2 };
    (0..count).map(open).collect::<Result<_, _>>().map_err(|error| describe(path, &error))
}

fn try_open(path: &Path, component: &Component, mode: OpenMode) -> Result<Connection, OpenError> {
    let Component { schema, page_size, prepare, .. } = *component;
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    let has_log = Path::new(&log).exists();
    let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_URI);
    let mut connection = Connection::open_with_flags(path, flags)?;
    connection.busy_handler(Some(wait_for_lock))?;

    // Closing would otherwise fold the log into a file that we then refuse.
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
    let version = migrate::read_version(&connection, path, schema)?;
    let tables = match version {
        0 => &[],
        _ if version < schema.version() => &schema.tables[..1],
        _ => schema.tables,
    };
    check::check_tables(&connection, path, tables)?;
    if mode == OpenMode::Existing {
        check_existing(path, schema, version)?;
    }
    let has_bug = has_wal_reset_bug(rusqlite::version_number());
    if has_bug && version == 0 {
        check_unshared(&connection, path)?;
    }
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;

    connection.pragma_update(None, "page_size", page_size)?;
    connection.execute_batch(SETTINGS)?;
    let page_size: i64 = connection.pragma_query_value(None, "page_size", |row| row.get(0))?;
    // With the bug, a `Checkpointer` does this instead.
    let checkpoint_pages = if has_bug { 0 } else { CHECKPOINT_BYTES / page_size };
    connection.pragma_update(None, "wal_autocheckpoint", checkpoint_pages)?;

    prepare(&connection)?;
    if (1..schema.version()).contains(&version) {
        connection.busy_timeout(MIGRATION_TIMEOUT / OPEN_TRIES)?;
    }
    migrate::apply(&mut connection, path, schema)?;
    connection.busy_handler(Some(wait_for_lock))?;
    Ok(connection)
}

fn check_existing(path: &Path, schema: &Schema, version: i64) -> Result<(), StoreError> {
    let component = schema.component;
    if version == 0 {
        let message = format!("{path:?} holds no {component}; it was left untouched");
        return Err(StoreError::invalid_config(message));
    }
    let place = format!("the {component} in {path:?}");
    let cure = "start the upgraded program that owns the file, which migrates it";
    if version < schema.version() { Err(schema.outdated(&place, version, cure)) } else { Ok(()) }
}
