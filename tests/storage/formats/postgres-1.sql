CREATE TABLE hookproof_dedup (
    key text COLLATE "C" PRIMARY KEY,
    owner text,                      -- NULL once the event is finished
    expires_at timestamptz NOT NULL  -- the end of the lease, or of the retention
);
CREATE INDEX ON hookproof_dedup (expires_at);
COMMENT ON TABLE hookproof_dedup IS 'hookproof dedup 1';

CREATE TABLE hookproof_inbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key text COLLATE "C" NOT NULL UNIQUE,
    state text NOT NULL DEFAULT 'pending',
    due_at timestamptz NOT NULL DEFAULT now(),
    attempts bigint NOT NULL DEFAULT 0,
    lapses bigint NOT NULL DEFAULT 0,
    alone boolean NOT NULL DEFAULT false,
    owner text,
    last_error text,
    received_at timestamptz NOT NULL DEFAULT now(),
    retention_ms bigint NOT NULL,
    event text NOT NULL,
    request text,
    body bytea
);
CREATE INDEX ON hookproof_inbox (state, due_at);
COMMENT ON TABLE hookproof_inbox IS 'hookproof inbox 1';

INSERT INTO hookproof_dedup VALUES
    ('v1:05:dosya:00::id:08:finished', NULL, to_timestamp(4102444800)),
    ('v1:05:dosya:00::id:06:lapsed', '00000000000000000000000000000001', to_timestamp(1700000000));

INSERT INTO hookproof_inbox (key, state, due_at, attempts, lapses, owner, last_error, received_at, retention_ms, event, request, body) VALUES
    ('v1:05:elido:05:links:id:07:pending@04:acme', 'pending', to_timestamp(1700000000), 0, 0, NULL, NULL, to_timestamp(1700000000), 604800000,
        '{"id":"pending","scope":"links","sender":"elido_v1","tenant":"acme","type":"a.b"}',
        '{"family":"elido","has_key":true,"headers":[["x-a","b"]],"query":"q=1","secret_index":1}', '\xff00'),
    ('v1:05:dosya:00::id:07:suspect', 'suspect', to_timestamp(1700000001), 2, 2, NULL, 'the worker died or stalled while running this event', to_timestamp(1700000001), 604800000,
        '{"id":"suspect","scope":"","sender":"dosya","tenant":null,"type":null}',
        '{"family":"dosya","has_key":true,"headers":[],"query":null,"secret_index":0}', '\x7b7d'),
    ('v1:05:dosya:00::id:07:running', 'running', to_timestamp(1700000002), 1, 0, '00000000000000000000000000000001', NULL, to_timestamp(1700000002), 604800000,
        '{"id":"running","scope":"","sender":"dosya","tenant":null,"type":null}',
        '{"family":"dosya","has_key":true,"headers":[],"query":null,"secret_index":0}', '\x7b7d'),
    ('v1:05:dosya:00::id:04:dead', 'dead', to_timestamp(1700000000), 20, 0, NULL, 'it broke', to_timestamp(1700000000), 604800000,
        '{"id":"dead","scope":"","sender":"dosya","tenant":null,"type":null}',
        '{"family":"dosya","has_key":true,"headers":[],"query":null,"secret_index":0}', '\x7b7d'),
    ('v1:05:dosya:00::id:04:done', 'done', to_timestamp(4102444800), 1, 0, NULL, NULL, to_timestamp(1700000000), 604800000,
        '{"id":"done","scope":"","sender":"dosya","tenant":null,"type":null}',
        NULL, NULL);
