use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;

use crate::delivery::{Key, type_matches};
use crate::inbox::event::{hash, hashes_of};
use crate::storage::Schema;

const TABLES: &str = include_str!("tables.sql");
const INDEXES: &str = include_str!("indexes.sql");

/// A change to a table that has been released needs a new migration.
pub(super) static SCHEMA: Schema = Schema {
    component: "inbox",
    tables: &[
        "hookproof_inbox",
        "hookproof_inbox_bodies",
        "hookproof_inbox_jobs",
        "hookproof_inbox_results",
        "hookproof_inbox_signatures",
        "hookproof_inbox_versions",
        "hookproof_inbox_consumers",
        "hookproof_inbox_rules",
        "hookproof_inbox_gates",
        "hookproof_inbox_keyring",
        "hookproof_inbox_origins",
        "hookproof_inbox_refused",
    ],
    creation: &[TABLES, INDEXES],
    migrations: &[
        &[include_str!("migrations/1_to_2.sql")],
        &[
            include_str!("migrations/2_set_aside.sql"),
            TABLES,
            include_str!("migrations/2_to_3.sql"),
            INDEXES,
            include_str!("migrations/2_move_bodies.sql"),
        ],
    ],
};

/// No table or index depends on these functions, so any client can read and repair the file.
pub(super) fn prepare(db: &Connection) -> rusqlite::Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    db.create_scalar_function("hookproof_hash", 1, flags, |call| {
        Ok(hash(&call.get::<String>(0)?))
    })?;
    db.create_scalar_function("hookproof_id_hash", 1, flags, |call| {
        Ok(hashes_of(&Key(call.get(0)?))[0])
    })?;
    // `GLOB` and `LIKE` stop at a NUL.
    db.create_scalar_function("hookproof_matches", 2, flags, |call| {
        let [pattern, text] = [0, 1].map(|at| call.get_raw(at).as_str().ok());
        Ok(pattern.zip(text).is_some_and(|(pattern, text)| type_matches(pattern, text)))
    })?;
    // Erasure can only be complete if no earlier deletion has left a copy behind.
    db.pragma_update(None, "secure_delete", true)
}
