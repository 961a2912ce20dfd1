-- One row for each event. Text from outside is percent-encoded where it is not ASCII, so that any
-- database can hold it. An erased event keeps only the first four columns.
CREATE TABLE hookproof_inbox (
    id bigint GENERATED ALWAYS AS IDENTITY,
    id_hash bigint NOT NULL,  -- of the part of the dedup key that holds the event's id
    key_hash bigint NOT NULL, -- of the whole dedup key
    forget_at timestamptz,    -- when an erased event's row is deleted
    received_at timestamptz,
    arrival bigint,           -- stands in for `id` in the order of a revived event
    is_split boolean,         -- true for the key of a batch that was split, and else NULL
    key text COLLATE "C",     -- NULL if it follows from the next four columns
    sender text COLLATE "C",
    scope text COLLATE "C",
    tenant text COLLATE "C",
    event_id text COLLATE "C",
    event_type text COLLATE "C",
    full_type text COLLATE "C" -- with the action, as in `pull_request.opened`
) WITH (autovacuum_vacuum_scale_factor = 0.05);

-- All that it takes to run an event. It is dropped when its last job ends, unless it is kept.
CREATE TABLE hookproof_inbox_bodies (
    event bigint NOT NULL,
    retention_ms bigint NOT NULL,
    keep_ms bigint NOT NULL,
    version bigint, -- from `latest_by`, less 2^63
    data_key bigint, -- the number of the key that has encrypted `request` and `body` together, into `body`
    order_key text COLLATE "C",
    request text,    -- JSON, with the kept headers
    body bytea NOT NULL
) WITH (
    autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_cost_delay = 0,
    toast.autovacuum_vacuum_scale_factor = 0.02, toast.autovacuum_vacuum_cost_delay = 0
);

-- One consumer's unfinished work on one event. Each page leaves room for the new row that a pickup writes.
CREATE TABLE hookproof_inbox_jobs (
    event bigint NOT NULL,
    queue bigint NOT NULL,       -- a hash of the sender, the scope and the tenant
    typed_queue bigint NOT NULL, -- the same with the type
    arrival bigint NOT NULL,
    queued_at timestamptz NOT NULL, -- when it was accepted, requeued or replayed
    due_at timestamptz NOT NULL,
    retention_ms bigint NOT NULL,   -- as in the body's row, which finishing then need not read
    keep_ms bigint NOT NULL,
    started_at timestamptz,
    owner bigint,                   -- names the lease, while there is one
    held_until timestamptz,         -- the end of the lease, or of a suspect's reservation
    version bigint,
    postponed_ms bigint,            -- for how long its handler has postponed it in all
    attempts integer NOT NULL DEFAULT 0,
    lapses integer NOT NULL DEFAULT 0,
    alone boolean NOT NULL DEFAULT false,
    postponed boolean NOT NULL DEFAULT false,
    consumer text COLLATE "C" NOT NULL DEFAULT '.',
    state text COLLATE "C" NOT NULL, -- pending, waiting, suspect, running, committed, erased or dead
    order_key text COLLATE "C",      -- the consumer's name, and then the body's order key
    last_error text,
    history text -- a line of JSON for each attempt
) WITH (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_cost_delay = 0);

-- How a job ended. An event that no consumer wants has one for the consumer `-`.
CREATE TABLE hookproof_inbox_results (
    event bigint NOT NULL,
    started_at timestamptz, -- of the last attempt, unless `history` has it
    expires_at timestamptz NOT NULL,
    body_until timestamptz,
    attempts integer NOT NULL,
    consumer text COLLATE "C" NOT NULL DEFAULT '.',
    skipped text COLLATE "C", -- unrouted, superseded, or NULL if it is done
    history text
) WITH (autovacuum_vacuum_scale_factor = 0.05);

-- The first body that came with a signature that does not cover it.
CREATE TABLE hookproof_inbox_signatures (
    key text COLLATE "C" NOT NULL,
    body_digest text NOT NULL,
    expires_at timestamptz NOT NULL
);

-- The highest version that is done, for each line of `latest_by`.
CREATE TABLE hookproof_inbox_versions (
    order_key text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    expires_at timestamptz NOT NULL
);

-- The default consumer has the name `.`. While there is no row at all, it takes every event.
CREATE TABLE hookproof_inbox_consumers (
    name text COLLATE "C" NOT NULL,
    revision bigint NOT NULL DEFAULT 0, -- in the default's row: counts the changes here and to the rules
    is_removed boolean NOT NULL DEFAULT false,
    sender text COLLATE "C",
    scope text COLLATE "C",
    tenant text COLLATE "C",
    event_type text COLLATE "C",
    type_regex text COLLATE "C"
);

-- Pauses and limits. A pause has neither number.
CREATE TABLE hookproof_inbox_rules (
    name bigint NOT NULL, -- a hash of its kind and its filter
    consumer text COLLATE "C",
    sender text COLLATE "C",
    scope text COLLATE "C",
    tenant text COLLATE "C",
    per_second bigint,
    concurrency bigint,
    each_tenant boolean NOT NULL
);

-- A gate is one allowance of a limit: its only one, or one tenant's. Times are Unix milliseconds.
CREATE TABLE hookproof_inbox_gates (
    name bigint NOT NULL,
    free_at double precision NOT NULL, -- when the rate allows the next start
    promised_to text COLLATE "C",      -- a consumer that has found every place taken
    promised_at double precision
) WITH (fillfactor = 50);

-- It has one row if the inbox is encrypted, and else none.
CREATE TABLE hookproof_inbox_keyring (
    id bigint NOT NULL CHECK (id = 1),
    revision bigint NOT NULL,
    data_key bigint NOT NULL,  -- the number of the key that all new rows must have
    wrapped_keys text NOT NULL -- JSON, with the data keys encrypted under the user's keys
);

-- A sender, scope and tenant for which requests were refused.
CREATE TABLE hookproof_inbox_origins (
    origin bigint NOT NULL,  -- a hash of the three
    dropped bigint NOT NULL, -- how many requests found no room
    expires_at timestamptz NOT NULL,
    sender text COLLATE "C" NOT NULL,
    scope text COLLATE "C" NOT NULL,
    tenant text COLLATE "C"
);

-- A request that a wrong secret may have refused. The last three columns are as in a body's row.
CREATE TABLE hookproof_inbox_refused (
    id bigint GENERATED ALWAYS AS IDENTITY,
    origin bigint NOT NULL,
    kept_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    size integer NOT NULL,
    data_key bigint,
    request text,
    body bytea NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.05, toast.autovacuum_vacuum_scale_factor = 0.05);

-- Statistics hold sample values, which erasure would not reach. No plan needs these.
ALTER TABLE hookproof_inbox ALTER key SET STATISTICS 0, ALTER event_id SET STATISTICS 0;
ALTER TABLE hookproof_inbox_bodies ALTER request SET STATISTICS 0, ALTER body SET STATISTICS 0;
ALTER TABLE hookproof_inbox_jobs ALTER last_error SET STATISTICS 0, ALTER history SET STATISTICS 0;
ALTER TABLE hookproof_inbox_results ALTER history SET STATISTICS 0;
ALTER TABLE hookproof_inbox_refused ALTER request SET STATISTICS 0, ALTER body SET STATISTICS 0;
