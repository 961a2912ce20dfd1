-- Times are Unix milliseconds.

-- One row for each event. An erased event keeps only the first four columns.
CREATE TABLE hookproof_inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    id_hash INTEGER NOT NULL,  -- of the part of the dedup key that holds the event's id
    key_hash INTEGER NOT NULL, -- of the whole dedup key
    forget_at INTEGER,         -- when an erased event's row is deleted
    received_at INTEGER,
    arrival INTEGER,           -- stands in for `id` in the order of a revived event
    key TEXT,                  -- NULL if it follows from the next four columns
    sender TEXT,
    scope TEXT,
    tenant TEXT,
    event_id TEXT,
    event_type TEXT,
    full_type TEXT             -- with the action, as in `pull_request.opened`
);

-- All that it takes to run an event. It is dropped when the event is finished, unless it is kept.
CREATE TABLE hookproof_inbox_bodies (
    event INTEGER PRIMARY KEY,
    retention_ms INTEGER NOT NULL,
    keep_ms INTEGER NOT NULL,
    order_key TEXT,
    request TEXT NOT NULL, -- JSON, with the kept headers
    body BLOB NOT NULL
);

-- Work that is not finished.
CREATE TABLE hookproof_inbox_jobs (
    event INTEGER NOT NULL,
    consumer INTEGER NOT NULL DEFAULT 0,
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
    state TEXT NOT NULL,          -- pending, waiting, suspect, running, erased or dead
    order_key TEXT,
    last_error TEXT,
    history TEXT,                 -- a line of JSON for each attempt
    PRIMARY KEY (event, consumer)
) WITHOUT ROWID;

-- How a job ended.
CREATE TABLE hookproof_inbox_results (
    event INTEGER NOT NULL,
    consumer INTEGER NOT NULL DEFAULT 0,
    started_at INTEGER, -- of the last attempt, unless `history` has it
    expires_at INTEGER NOT NULL,
    body_until INTEGER,
    attempts INTEGER NOT NULL,
    unrouted INTEGER NOT NULL,
    history TEXT,
    PRIMARY KEY (event, consumer)
) WITHOUT ROWID;

-- The first body that came with a signature that does not cover it.
CREATE TABLE hookproof_inbox_signatures (
    key TEXT PRIMARY KEY,
    body_digest TEXT NOT NULL,
    expires_at INTEGER NOT NULL
) WITHOUT ROWID;
