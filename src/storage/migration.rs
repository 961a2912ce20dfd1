//! The tables of one stored component, and how older ones become them. Each driver applies the SQL in its own way.

use super::{StoreError, StoreErrorKind};

/// The tables of one component in one kind of database.
pub(crate) struct Schema {
    pub(crate) component: &'static str,
    /// Their default names. The first has had its name in every version.
    pub(crate) tables: &'static [&'static str],
    /// The scripts that create this release's tables.
    pub(crate) creation: &'static [&'static str],
    /// The scripts that take version 1 to 2, then those that take 2 to 3, and so on.
    pub(crate) migrations: &'static [&'static [&'static str]],
}

impl Schema {
    /// The version that this release writes and reads.
    pub(super) fn version(&self) -> i64 {
        self.migrations.len() as i64 + 1
    }

    /// The scripts that bring `version` to this release's. Version 0 has no tables.
    pub(super) fn scripts_from(&self, version: i64) -> Vec<&'static str> {
        match usize::try_from(version - 1) {
            Ok(applied) => self.migrations.get(applied..).unwrap_or_default().concat(),
            Err(_) => self.creation.to_vec(),
        }
    }

    /// The error for a component that must not be migrated. `cure` says how to do that by hand.
    pub(super) fn outdated(&self, place: &str, found: i64, cure: &str) -> StoreError {
        let message = format!(
            "{place} has schema version {found}, and this release needs {}; {cure}. It was left \
             untouched",
            self.version()
        );
        StoreError::of(StoreErrorKind::OlderSchema, message)
    }
}

/// Refuses a version that is not from 1 to `newest`.
pub(super) fn check_version(place: &str, found: i64, newest: i64) -> Result<(), StoreError> {
    let (kind, cure) = if found > newest {
        (StoreErrorKind::NewerSchema, "a newer hookproof wrote it, so upgrade")
    } else if found < 1 {
        (StoreErrorKind::Corrupt, "no release wrote that, so restore a backup")
    } else {
        return Ok(());
    };
    let message = format!(
        "{place} has schema version {found}, and this release reads {newest}; {cure}. It was left \
         untouched"
    );
    Err(StoreError::of(kind, message))
}
