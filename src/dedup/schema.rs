//! The tables of the dedup stores. To change one, add a migration.

use crate::storage::Schema;

const fn schema(creation: &'static [&'static str]) -> Schema {
    Schema { component: "dedup", tables: &["hookproof_dedup"], creation, migrations: &[] }
}

#[cfg(feature = "postgres-no-provider")]
pub(super) static POSTGRES: Schema = schema(&[r#"CREATE TABLE hookproof_dedup (
    key text COLLATE "C" PRIMARY KEY,
    owner text,                      -- NULL once the event is finished
    expires_at timestamptz NOT NULL  -- the end of the lease, or of the retention
);
CREATE INDEX ON hookproof_dedup (expires_at);"#]);

#[cfg(feature = "sqlite")]
pub(super) static SQLITE: Schema = schema(&["CREATE TABLE hookproof_dedup (
    key TEXT PRIMARY KEY,
    owner TEXT,                  -- NULL once the event is finished
    expires_at INTEGER NOT NULL  -- Unix milliseconds: the end of the lease, or of the retention
) WITHOUT ROWID"]);
