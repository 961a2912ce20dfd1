CREATE TABLE hookproof_schema (
    component TEXT PRIMARY KEY,
    version INTEGER NOT NULL
);
INSERT INTO hookproof_schema VALUES ('dedup', 1), ('inbox', 1);

CREATE TABLE hookproof_dedup (
    key TEXT PRIMARY KEY,
    owner TEXT,                  -- NULL once the event is finished
    expires_at INTEGER NOT NULL  -- Unix milliseconds: the end of the lease, or of the retention
) WITHOUT ROWID;

CREATE TABLE hookproof_inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    state TEXT NOT NULL DEFAULT 'pending',
    due_at INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    lapses INTEGER NOT NULL DEFAULT 0,
    alone INTEGER NOT NULL DEFAULT 0,
    owner TEXT,
    last_error TEXT,
    received_at INTEGER NOT NULL,
    retention_ms INTEGER NOT NULL,
    event TEXT NOT NULL
);
CREATE INDEX hookproof_inbox_due ON hookproof_inbox (state, due_at);
CREATE TABLE hookproof_inbox_body (
    id INTEGER PRIMARY KEY,
    request TEXT NOT NULL,
    body BLOB NOT NULL
);

INSERT INTO hookproof_dedup VALUES
    ('v1:05:dosya:00::id:08:finished', NULL, 4102444800000),
    ('v1:05:dosya:00::id:06:lapsed', '00000000000000000000000000000001', 1700000000000);

INSERT INTO hookproof_inbox (key, state, due_at, attempts, lapses, owner, last_error, received_at, retention_ms, event) VALUES
    ('v1:05:elido:05:links:id:07:pending@04:acme', 'pending', 1700000000000, 0, 0, NULL, NULL, 1700000000000, 604800000,
        '{"id":"pending","scope":"links","sender":"elido_v1","tenant":"acme","type":"a.b"}'),
    ('v1:05:dosya:00::id:07:suspect', 'suspect', 1700000001000, 2, 2, NULL, 'the worker died or stalled while running this event', 1700000001000, 604800000,
        '{"id":"suspect","scope":"","sender":"dosya","tenant":null,"type":null}'),
    ('v1:05:dosya:00::id:07:running', 'running', 1700000002000, 1, 0, '00000000000000000000000000000001', NULL, 1700000002000, 604800000,
        '{"id":"running","scope":"","sender":"dosya","tenant":null,"type":null}'),
    ('v1:05:dosya:00::id:04:dead', 'dead', 1700000000000, 20, 0, NULL, 'it broke', 1700000000000, 604800000,
        '{"id":"dead","scope":"","sender":"dosya","tenant":null,"type":null}'),
    ('v1:05:dosya:00::id:04:done', 'done', 4102444800000, 1, 0, NULL, NULL, 1700000000000, 604800000,
        '{"id":"done","scope":"","sender":"dosya","tenant":null,"type":null}');

INSERT INTO hookproof_inbox_body VALUES
    (1, '{"family":"elido","has_key":true,"headers":[["x-a","b"]],"query":"q=1","secret_index":1}', x'ff00'),
    (2, '{"family":"dosya","has_key":true,"headers":[],"query":null,"secret_index":0}', x'7b7d'),
    (3, '{"family":"dosya","has_key":true,"headers":[],"query":null,"secret_index":0}', x'7b7d'),
    (4, '{"family":"dosya","has_key":true,"headers":[],"query":null,"secret_index":0}', x'7b7d');
