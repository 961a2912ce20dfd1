-- A done row that never ran records a used signature, with its body's digest or as a bare key.
CREATE VIEW hookproof_inbox_old_rows AS
SELECT *,
    state = 'done' AND attempts = 0 AND history IS NULL AS is_signature,
    key GLOB 'v1:*:00::signature:*' AS has_body_digest,
    CASE WHEN json_valid(event) THEN event END AS fields,
    -- An event that could be signed afresh had the key of one attempt, and a second key of its own.
    CASE WHEN retry_key IS NOT NULL AND NOT EXISTS (SELECT 1 FROM hookproof_inbox_old WHERE key = old.retry_key)
        THEN retry_key ELSE key END AS event_key
FROM hookproof_inbox_old AS old;

INSERT INTO hookproof_inbox
    (id, id_hash, key_hash, received_at, arrival, key, sender, scope, tenant, event_id, event_type, full_type)
SELECT id, hookproof_id_hash(event_key), hookproof_hash(event_key), received_at, arrival, event_key,
    coalesce(fields ->> 'sender', ''), coalesce(fields ->> 'scope', ''), fields ->> 'tenant',
    fields ->> 'id', fields ->> 'type', fields ->> 'full_type'
FROM hookproof_inbox_old_rows WHERE NOT is_signature;

DELETE FROM sqlite_sequence WHERE name = 'hookproof_inbox';
UPDATE sqlite_sequence SET name = 'hookproof_inbox' WHERE name = 'hookproof_inbox_old';

INSERT INTO hookproof_inbox (id_hash, key_hash, forget_at)
SELECT hookproof_id_hash(key), hookproof_hash(key),
    CASE state WHEN 'done' THEN due_at ELSE unixepoch() * 1000 + retention_ms END
FROM hookproof_inbox_old_rows
WHERE CASE WHEN is_signature THEN NOT has_body_digest ELSE key <> event_key END;

INSERT INTO hookproof_inbox_signatures (key, body_digest, expires_at)
SELECT key, substr(fields ->> 'id', 1, 32), due_at FROM hookproof_inbox_old_rows WHERE is_signature AND has_body_digest;

-- The body of an unrouted event was kept for the retention time, although `keep_bodies` asked for less.
INSERT INTO hookproof_inbox_results (event, expires_at, body_until, attempts, skipped, history)
SELECT id, due_at, body_until, attempts,
    CASE WHEN keep_ms < retention_ms AND body_until > due_at - (retention_ms - keep_ms) / 2 THEN 'unrouted' END, history
FROM hookproof_inbox_old_rows WHERE state = 'done' AND NOT is_signature;

-- `due_at` was the end of a running job's lease. `place` was 0 for a job that had started, and
-- above 2^62 for a postponed one.
INSERT INTO hookproof_inbox_jobs (
    event, queue, typed_queue, arrival, queued_at, due_at, owner, held_until, attempts, lapses, alone, postponed,
    state, order_key, last_error, history
)
SELECT id, hookproof_hash(json_array(sender, scope, tenant)),
    hookproof_hash(json_array(sender, scope, tenant, event_type, full_type)),
    coalesce(event.arrival, id), coalesce(queued_at, received_at), CASE WHEN was_held THEN received_at ELSE due_at END,
    CASE new_state WHEN 'running' THEN id END, CASE new_state WHEN 'running' THEN due_at END,
    attempts, lapses, alone, (place >= 1 << 62) IS TRUE,
    new_state, '.' || order_key, last_error, history
FROM (
    SELECT id, queued_at, due_at, attempts, lapses, alone, place, order_key, last_error, history,
        state = 'running' AS was_held, CASE
        WHEN state = 'dead' THEN state
        WHEN order_key IS NOT NULL AND row_number() OVER (
            PARTITION BY order_key ORDER BY state = 'dead', state <> 'running', coalesce(place, arrival, id), id
        ) > 1 THEN 'waiting'
        WHEN state IN ('running', 'suspect') THEN state
        ELSE 'pending' END AS new_state
    FROM hookproof_inbox_old WHERE state <> 'done'
) AS old CROSS JOIN hookproof_inbox AS event USING (id);

DROP VIEW hookproof_inbox_old_rows;
