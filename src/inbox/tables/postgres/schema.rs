use crate::storage::Schema;

const TABLES: &str =
    concat!(include_str!("tables.sql"), "\n", include_str!("functions/queues.sql"));
const INDEXES: &str = include_str!("indexes.sql");
const FUNCTIONS: &str = concat!(
    include_str!("functions/shared.sql"),
    "\n",
    include_str!("functions/consumers.sql"),
    "\n",
    include_str!("functions/lines.sql"),
    "\n",
    include_str!("functions/encrypting.sql"),
    "\n",
    include_str!("functions/accepting.sql"),
    "\n",
    include_str!("functions/limits.sql"),
    "\n",
    include_str!("functions/refusing.sql"),
    "\n",
    include_str!("functions/working.sql"),
    "\n",
    include_str!("functions/operating.sql"),
    "\n",
    include_str!("functions/grants.sql"),
);

/// A change to a table or a function that has been released needs a new migration.
pub(in crate::inbox) static SCHEMA: Schema = Schema {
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
    creation: &[TABLES, INDEXES, FUNCTIONS],
    migrations: &[
        &[include_str!("migrations/1_to_2.sql")],
        &[
            include_str!("migrations/2_set_aside.sql"),
            TABLES,
            include_str!("migrations/2_to_3.sql"),
            INDEXES,
            FUNCTIONS,
            "ANALYZE hookproof_inbox, hookproof_inbox_jobs, hookproof_inbox_results;\n",
        ],
    ],
};
