-- Times are Unix milliseconds.

-- One row for each event. An erased event keeps only the first four columns.
CREATE TABLE hookproof_inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    id_hash INTEGER NOT NULL,  -- of the part of the dedup key that holds the event's id
    key_hash INTEGER NOT NULL, -- of the whole dedup key
    forget_at INTEGER,         -- when an erased event's row is deleted
    received_at INTEGER,
    arrival INTEGER,           -- stands in for `id` in the order of a revived event
    is_split INTEGER,          -- true for the key of a batch that was split, and else NULL
    key TEXT,                  -- NULL if it follows from the next four columns
    sender TEXT,
    scope TEXT,
    tenant TEXT,
    event_id TEXT,
    event_type TEXT,
    full_type TEXT             -- with the action, as in `pull_request.opened`
);

-- All that it takes to run an event. It is dropped when its last job ends, unless it is kept.
CREATE TABLE hookproof_inbox_bodies (
    event INTEGER PRIMARY KEY,
    retention_ms INTEGER NOT NULL,
    keep_ms INTEGER NOT NULL,
    version INTEGER, -- from `latest_by`, less 2^63
    order_key TEXT,
    data_key INTEGER, -- the number of the key that has encrypted `request` and `body` together, into `body`
    request TEXT,     -- JSON, with the kept headers
    body BLOB NOT NULL
);

-- One consumer's unfinished work on one event.
CREATE TABLE hookproof_inbox_jobs (
    event INTEGER NOT NULL,
    consumer TEXT NOT NULL DEFAULT '.',
    queue INTEGER NOT NULL,       -- a hash of the sender, the scope and the tenant
    typed_queue INTEGER NOT NULL, -- the same with the type
    arrival INTEGER NOT NULL,
    queued_at INTEGER NOT NULL,   -- when it was accepted, requeued or replayed
    due_at INTEGER NOT NULL,
    owner INTEGER,                -- names the lease, while there is one
    held_until INTEGER,           -- the end of the lease, or of a suspect's reservation
    attempts INTEGER NOT NULL DEFAULT 0,
    lapses INTEGER NOT NULL DEFAULT 0,
    alone INTEGER NOT NULL DEFAULT 0,
    postponed INTEGER NOT NULL DEFAULT 0,
    postponed_ms INTEGER,         -- for how long its handler has postponed it in all
    version INTEGER,
    state TEXT NOT NULL,          -- pending, waiting, suspect, running, erased or dead
    order_key TEXT,               -- the consumer's name, and then the body's order key
    last_error TEXT,
    history TEXT,                 -- a line of JSON for each attempt
    PRIMARY KEY (event, consumer)
) WITHOUT ROWID;

-- How a job ended. An event that no consumer wants has one for the consumer `-`.
CREATE TABLE hookproof_inbox_results (
    event INTEGER NOT NULL,
    consumer TEXT NOT NULL DEFAULT '.',
    started_at INTEGER, -- of the last attempt, unless `history` has it
    expires_at INTEGER NOT NULL,
    body_until INTEGER,
    attempts INTEGER NOT NULL,
    skipped TEXT,       -- unrouted, superseded, or NULL if it is done
    history TEXT,
    PRIMARY KEY (event, consumer)
) WITHOUT ROWID;

-- The first body that came with a signature that does not cover it.
CREATE TABLE hookproof_inbox_signatures (
    key TEXT PRIMARY KEY,
    body_digest TEXT NOT NULL,
    expires_at INTEGER NOT NULL
) WITHOUT ROWID;

-- The highest version that is done, for each line of `latest_by`.
CREATE TABLE hookproof_inbox_versions (
    order_key TEXT PRIMARY KEY,
    version INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) WITHOUT ROWID;

-- The default consumer has the name `.`. While there is no row at all, it takes every event.
CREATE TABLE hookproof_inbox_consumers (
    name TEXT PRIMARY KEY,
    revision INTEGER NOT NULL DEFAULT 0, -- in the default's row: counts the changes here and to the rules
    is_removed INTEGER NOT NULL DEFAULT 0,
    sender TEXT,
    scope TEXT,
    tenant TEXT,
    event_type TEXT
) WITHOUT ROWID;

-- Pauses and limits. A pause has neither number.
CREATE TABLE hookproof_inbox_rules (
    name INTEGER PRIMARY KEY, -- a hash of its kind and its filter
    consumer TEXT,
    sender TEXT,
    scope TEXT,
    tenant TEXT,
    per_second INTEGER,
    concurrency INTEGER,
    each_tenant INTEGER NOT NULL
);

-- A gate is one allowance of a limit: its only one, or one tenant's.
CREATE TABLE hookproof_inbox_gates (
    name INTEGER PRIMARY KEY,
    free_at REAL NOT NULL, -- when the rate allows the next start
    promised_to TEXT,      -- a consumer that has found every place taken
    promised_at INTEGER
);

-- It has one row if the inbox is encrypted, and else none.
CREATE TABLE hookproof_inbox_keyring (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    revision INTEGER NOT NULL,
    data_key INTEGER NOT NULL, -- the number of the key that all new rows must have
    wrapped_keys TEXT NOT NULL -- JSON, with the data keys encrypted under the user's keys
);

-- A sender, scope and tenant for which requests were refused.
CREATE TABLE hookproof_inbox_origins (
    origin INTEGER PRIMARY KEY, -- a hash of the three
    sender TEXT NOT NULL,
    scope TEXT NOT NULL,
    tenant TEXT,
    dropped INTEGER NOT NULL,   -- how many requests found no room
    expires_at INTEGER NOT NULL
);

-- A request that a wrong secret may have refused. The last three columns are as in a body's row.
CREATE TABLE hookproof_inbox_refused (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    origin INTEGER NOT NULL,
    kept_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    size INTEGER NOT NULL,
    data_key INTEGER,
    request TEXT,
    body BLOB NOT NULL
);
