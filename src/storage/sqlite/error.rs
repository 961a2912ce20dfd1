use std::path::Path;

use rusqlite::ErrorCode;

use crate::storage::{StoreError, StoreErrorKind};

pub(super) enum OpenError {
    Driver(rusqlite::Error),
    Refused(StoreError),
}

impl From<rusqlite::Error> for OpenError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Driver(error)
    }
}

impl From<StoreError> for OpenError {
    fn from(error: StoreError) -> Self {
        Self::Refused(error)
    }
}

pub(super) fn describe(path: &Path, error: &rusqlite::Error) -> StoreError {
    use StoreErrorKind::{Corrupt, InvalidConfig, TimedOut, Unavailable};
    let (kind, cure) = match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            (Corrupt, "the file is corrupt or is no database; restore a backup or use another path")
        }
        Some(ErrorCode::CannotOpen) => (InvalidConfig, "its folder must exist and be writable"),
        Some(ErrorCode::DatabaseBusy) => (TimedOut, "another connection holds the write lock"),
        Some(ErrorCode::ReadOnly) => (Unavailable, "make the file and its folder writable"),
        _ => (Unavailable, "check the disk's space and health"),
    };
    StoreError::of(kind, format!("SQLite at {path:?}: {error}; {cure}"))
}
