-- Percent-encodes the strings in the JSON of an old row. NULL if the row is damaged.
CREATE FUNCTION hookproof_inbox_old_json(old text) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    token text;
    code integer;
    bytes bytea;
    encoded text := '';
BEGIN
    FOR token IN
        SELECT (regexp_matches(old, '\\ud[89ab]..\\u....|\\u....|\\.|%|[^\x01-\x7f]+|[\x01-\x24\x26-\x5b\x5d-\x7f]+', 'g'))[1]
    LOOP
        IF left(token, 2) = '\u' THEN
            code := ('x' || substr(token, 3, 4))::bit(16)::integer;
            IF length(token) = 12 THEN
                code := 65536 + (code - 55296) * 1024 + ('x' || right(token, 4))::bit(16)::integer - 56320;
            END IF;
            -- The character in UTF-8, which the database's own encoding may lack.
            bytes := decode(CASE
                WHEN code = 0 THEN '00'
                WHEN code < 128 THEN NULL
                WHEN code < 2048 THEN to_hex(192 + code / 64)
                WHEN code < 65536 THEN to_hex(224 + code / 4096) || to_hex(128 + code / 64 % 64)
                ELSE to_hex(240 + code / 262144) || to_hex(128 + code / 4096 % 64) || to_hex(128 + code / 64 % 64)
            END || CASE WHEN code = 0 THEN '' ELSE to_hex(128 + code % 64) END, 'hex');
        ELSE
            bytes := CASE WHEN token ~ '^(%|[^\x01-\x7f])' THEN convert_to(token, 'UTF8') END;
        END IF;
        encoded := encoded || coalesce(regexp_replace(upper(encode(bytes, 'hex')), '..', '%\&', 'g'), token);
    END LOOP;
    RETURN (SELECT encoded::json WHERE json_typeof(encoded::json) = 'object');
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END $$;

CREATE FUNCTION hookproof_inbox_old_hash(text) RETURNS bigint LANGUAGE sql
AS $$ SELECT ('x' || encode(substr(sha256($1::bytea), 1, 8), 'hex'))::bit(64)::bigint $$;

-- A done row that never ran records a used signature, with its body's digest or as a bare key.
CREATE VIEW hookproof_inbox_old_rows AS
SELECT old.*,
    state = 'done' AND attempts = 0 AND history IS NULL AS is_signature,
    -- An event that could be signed afresh had the key of one attempt, and a second key of its own.
    CASE WHEN retry_key IS NOT NULL AND NOT EXISTS (SELECT FROM hookproof_inbox_old WHERE key = old.retry_key)
        THEN retry_key ELSE key END AS event_key
FROM hookproof_inbox_old AS old;

INSERT INTO hookproof_inbox
    (id, id_hash, key_hash, received_at, arrival, key, sender, scope, tenant, event_id, event_type, full_type)
OVERRIDING SYSTEM VALUE
SELECT old.id, hookproof_inbox_old_hash(split_part(split_part(event_key, '@', 1), ':', 8)),
    hookproof_inbox_old_hash(event_key), received_at::timestamptz(3), arrival, event_key,
    coalesce(sender, ''), coalesce(scope, ''), tenant, fields.id, type, full_type
FROM hookproof_inbox_old_rows AS old, json_to_record(coalesce(
    CASE WHEN event COLLATE "C" ~ '^\{"[a-z_]+":(null|"[ !#$&-[^-~]*")(,"[a-z_]+":(null|"[ !#$&-[^-~]*"))*\}$'
        THEN event::json ELSE hookproof_inbox_old_json(event) END, '{}'
)) AS fields (id text, sender text, scope text, tenant text, type text, full_type text)
WHERE NOT is_signature;

PERFORM setval(pg_get_serial_sequence('hookproof_inbox', 'id'),
    nextval(pg_get_serial_sequence('hookproof_inbox_old', 'id')), false);

INSERT INTO hookproof_inbox (id_hash, key_hash, forget_at)
SELECT hookproof_inbox_old_hash(split_part(split_part(key, '@', 1), ':', 8)), hookproof_inbox_old_hash(key),
    CASE state WHEN 'done' THEN due_at ELSE now() + retention_ms * interval '1 ms' END
FROM hookproof_inbox_old_rows
WHERE CASE WHEN is_signature THEN split_part(key, ':', 6) <> 'signature' ELSE key <> event_key END;

INSERT INTO hookproof_inbox_signatures (key, body_digest, expires_at)
SELECT key, left(event::json ->> 'id', 32), due_at
FROM hookproof_inbox_old_rows WHERE is_signature AND split_part(key, ':', 6) = 'signature';

INSERT INTO hookproof_inbox_bodies (event, retention_ms, keep_ms, order_key, request, body)
SELECT id, retention_ms, keep_ms, order_key, coalesce(request, ''), body
FROM hookproof_inbox_old WHERE body IS NOT NULL AND (state <> 'done' OR body_until IS NOT NULL);

-- The body of an unrouted event was kept for the retention time, although `keep_bodies` asked for less.
INSERT INTO hookproof_inbox_results (event, expires_at, body_until, attempts, skipped, history)
SELECT id, due_at, CASE WHEN body IS NOT NULL THEN body_until END, attempts,
    CASE WHEN keep_ms < retention_ms AND body_until > due_at - (retention_ms - keep_ms) / 2 * interval '1 ms'
        THEN 'unrouted' END,
    history
FROM hookproof_inbox_old_rows WHERE state = 'done' AND NOT is_signature;

-- `due_at` was the end of a running job's lease. `place` was 0 for a job that had started, and
-- above 2^62 for a postponed one.
INSERT INTO hookproof_inbox_jobs (
    event, queue, typed_queue, arrival, queued_at, due_at, retention_ms, keep_ms, owner, held_until,
    attempts, lapses, alone, postponed, state, order_key, last_error, history
)
SELECT id, hookproof_inbox_queue(sender, scope, tenant),
    hookproof_inbox_typed_queue(hookproof_inbox_queue(sender, scope, tenant), event_type, full_type),
    coalesce(event.arrival, id), date_trunc('milliseconds', coalesce(queued_at, received_at)),
    CASE WHEN was_held THEN received_at ELSE due_at::timestamptz(3) END, retention_ms, keep_ms,
    CASE new_state WHEN 'running' THEN id END, CASE new_state WHEN 'running' THEN due_at END,
    attempts, lapses, alone, (place >= 1::bigint << 62) IS TRUE,
    new_state, '.' || order_key, last_error, history
FROM (
    SELECT id, queued_at, due_at, retention_ms, keep_ms, attempts, lapses, alone, place, order_key, last_error,
        history, state = 'running' AS was_held, CASE
        WHEN state = 'dead' THEN state
        WHEN order_key IS NOT NULL AND row_number() OVER (
            PARTITION BY order_key ORDER BY state = 'dead', state <> 'running', coalesce(place, arrival, id), id
        ) > 1 THEN 'waiting'
        WHEN state IN ('running', 'suspect') THEN state
        ELSE 'pending' END AS new_state
    FROM hookproof_inbox_old WHERE state <> 'done'
) AS old JOIN hookproof_inbox AS event USING (id)
ORDER BY id;

DROP VIEW hookproof_inbox_old_rows;
DROP FUNCTION hookproof_inbox_old_json, hookproof_inbox_old_hash;

-- The new tables get the old one's owner and grants, and none from default privileges.
DECLARE
    command text;
BEGIN
    FOR command IN
        WITH old AS (
            SELECT relowner, relacl FROM pg_class WHERE oid = 'hookproof_inbox_old'::regclass
        ), new AS (
            SELECT oid::regclass AS name, relkind, relowner, relacl FROM pg_class WHERE oid IN (
                'hookproof_inbox'::regclass, 'hookproof_inbox_bodies'::regclass, 'hookproof_inbox_jobs'::regclass,
                'hookproof_inbox_results'::regclass, 'hookproof_inbox_signatures'::regclass,
                'hookproof_inbox_versions'::regclass, 'hookproof_inbox_consumers'::regclass,
                'hookproof_inbox_rules'::regclass, 'hookproof_inbox_gates'::regclass,
                'hookproof_inbox_keyring'::regclass, 'hookproof_inbox_origins'::regclass,
                'hookproof_inbox_refused'::regclass, pg_get_serial_sequence('hookproof_inbox', 'id')::regclass,
                pg_get_serial_sequence('hookproof_inbox_refused', 'id')::regclass
            )
        )
        SELECT statement FROM (
            SELECT 1, format('REVOKE ALL ON %s FROM %s CASCADE', name,
                CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
            FROM new, aclexplode(relacl) WHERE grantee <> relowner
            UNION
            SELECT 2, format('ALTER TABLE %s OWNER TO %s', name, old.relowner::regrole)
            FROM new, old WHERE relkind = 'r'
            UNION
            SELECT 3, format('GRANT %s ON %s TO %s', privilege_type, name,
                CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
            FROM new, old, aclexplode(old.relacl) WHERE relkind = 'r' AND grantee <> old.relowner
        ) AS commands (step, statement) ORDER BY step
    LOOP
        EXECUTE command;
    END LOOP;
END;

DROP TABLE hookproof_inbox_old;
