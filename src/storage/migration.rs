//! The numbered migrations of one stored component. Each driver applies them in its own way.

use super::{StoreError, StoreErrorKind};

/// One step in a component's history. Once it is released, it never changes.
pub(crate) struct Migration<Change> {
    /// The version that the component has after this step.
    pub(crate) version: i64,
    pub(crate) change: Change,
}

/// The tables of one component in one kind of database. The first migration creates them.
pub(crate) struct Schema<Change: 'static> {
    pub(super) component: &'static str,
    migrations: &'static [Migration<Change>],
}

impl<Change> Schema<Change> {
    /// In a `static`, wrong numbers fail the build.
    pub(crate) const fn new(
        component: &'static str,
        migrations: &'static [Migration<Change>],
    ) -> Self {
        let mut count = 0;
        while count < migrations.len() {
            count += 1;
            assert!(migrations[count - 1].version == count as i64, "number the migrations 1, 2, 3");
        }
        Self { component, migrations }
    }

    /// The version that this release writes and reads.
    pub(super) fn version(&self) -> i64 {
        self.migrations.len() as i64
    }

    /// The migrations that a component at `version` has had, and those that it lacks.
    pub(super) fn split_at(&self, version: i64) -> (&[Migration<Change>], &[Migration<Change>]) {
        self.migrations.split_at(version.clamp(0, self.version()) as usize)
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
