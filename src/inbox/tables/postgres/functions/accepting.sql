-- What a dedup store in this database holds for `keys`. Nothing if there is no such table.
CREATE FUNCTION hookproof_inbox_in_store(store text, keys text[]) RETURNS TABLE (key text, owner text)
LANGUAGE plpgsql AS $$
BEGIN
    IF has_table_privilege(to_regclass(store), 'SELECT') THEN
        RETURN QUERY EXECUTE format(
            'SELECT key, owner FROM %s WHERE key = ANY ($1) AND expires_at > now()', store::regclass
        ) USING keys;
    END IF;
END $$;

-- Gives those of these events that are new, and so have no entry yet, a job for each consumer that wants
-- them, or else a result.
CREATE FUNCTION hookproof_inbox_fan_out(id_hashes bigint[], key_hashes bigint[], refusals text[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH entry AS (
        SELECT id, taker, refusal, received_at, hookproof_inbox_queue(sender, scope, tenant) AS queue,
            event_type, full_type, retention_ms, keep_ms, version, order_key
        FROM unnest(id_hashes, key_hashes, refusals) AS sent (id_hash, key_hash, refusal)
        CROSS JOIN LATERAL (
            SELECT * FROM hookproof_inbox WHERE id_hash = sent.id_hash AND key_hash = sent.key_hash
                AND (SELECT true FROM hookproof_inbox_entries(id) LIMIT 1) IS NULL OFFSET 0
        ) AS event
        CROSS JOIN LATERAL (SELECT * FROM hookproof_inbox_bodies WHERE event = id OFFSET 0) AS body
        LEFT JOIN hookproof_inbox_takers(sender, scope, tenant, event_type, full_type) ON true
    ), job AS (
        INSERT INTO hookproof_inbox_jobs (
            event, consumer, queue, typed_queue, arrival, queued_at, due_at, retention_ms, keep_ms, state,
            version, order_key, last_error
        )
        SELECT id, taker, queue, hookproof_inbox_typed_queue(queue, event_type, full_type), id, received_at, now(),
            retention_ms, keep_ms,
            CASE WHEN refusal IS NOT NULL THEN 'dead' WHEN order_key IS NULL THEN 'pending' ELSE 'waiting' END,
            version, taker || order_key, refusal
        FROM entry WHERE taker IS NOT NULL ORDER BY id
    )
    INSERT INTO hookproof_inbox_results (event, consumer, attempts, skipped, expires_at, body_until)
    SELECT id, '-', 0, 'unrouted', expires_at, expires_at
    FROM entry, LATERAL (SELECT now() + greatest(keep_ms, retention_ms) * interval '1 ms') AS kept (expires_at)
    WHERE taker IS NULL;
END $$;

-- Stores the events whose keys are new, and returns those keys. One with a refusal is a dead letter.
CREATE FUNCTION hookproof_inbox_accept(
    store text, keys text[], id_hashes bigint[], key_hashes bigint[], refusals text[],
    stored_keys text[], senders text[], scopes text[], tenants text[], event_ids text[],
    event_types text[], full_types text[],
    retentions_ms bigint[], keeps_ms bigint[], versions bigint[], order_keys text[],
    data_keys bigint[], requests text[], bodies bytea[], lock_timeout_ms bigint
) RETURNS SETOF text LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    lines text[] := array_remove(order_keys, NULL);
    accepted_at timestamptz := date_trunc('milliseconds', now());
    finished text[] := '{}';
    -- As assignments, these cost less than as statements.
    has_begun boolean := hookproof_inbox_begin() AND hookproof_inbox_check_key(data_keys);
    lock_timeout text := set_config('lock_timeout', lock_timeout_ms::text, true);
    has_consumers boolean := EXISTS (SELECT FROM hookproof_inbox_consumers);
BEGIN
    IF to_regclass(store) IS NOT NULL THEN
        finished := ARRAY (SELECT key FROM hookproof_inbox_in_store(store, keys) WHERE owner IS NULL);
    END IF;
    RETURN QUERY
    WITH stored AS (
        INSERT INTO hookproof_inbox
            (id_hash, key_hash, received_at, key, sender, scope, tenant, event_id, event_type, full_type)
        SELECT id_hashes[n], key_hashes[n], accepted_at, stored_keys[n], senders[n], scopes[n], tenants[n],
            event_ids[n], event_types[n], full_types[n]
        FROM generate_series(1, cardinality(keys)) AS n
        WHERE finished = '{}' OR keys[n] NOT IN (SELECT unnest(finished))
        ON CONFLICT (id_hash, key_hash) DO NOTHING
        RETURNING id, id_hash, key_hash
    ), event AS (
        -- Gives each its place in the arrays. A join could be planned as one loop within another.
        SELECT max(id) AS id, max(n) AS n FROM (
            SELECT id_hash, key_hash, id, NULL AS n FROM stored
            UNION ALL SELECT id_hashes[n], key_hashes[n], NULL, n FROM generate_series(1, cardinality(keys)) AS n
        ) AS halves GROUP BY id_hash, key_hash HAVING max(id) IS NOT NULL ORDER BY 1
    ), body AS (
        INSERT INTO hookproof_inbox_bodies (event, retention_ms, keep_ms, version, order_key, data_key, request, body)
        SELECT id, retentions_ms[n], keeps_ms[n], versions[n], order_keys[n], data_keys[n], requests[n], bodies[n]
        FROM event
    ), job AS (
        -- This is quicker than `hookproof_inbox_fan_out`.
        INSERT INTO hookproof_inbox_jobs (
            event, queue, typed_queue, arrival, queued_at, due_at, retention_ms, keep_ms, state,
            version, order_key, last_error
        )
        SELECT id, queue, hookproof_inbox_typed_queue(queue, event_types[n], full_types[n]), id, accepted_at, now(),
            retentions_ms[n], keeps_ms[n],
            CASE WHEN refusals[n] IS NOT NULL THEN 'dead' WHEN order_keys[n] IS NULL THEN 'pending' ELSE 'waiting' END,
            versions[n], '.' || order_keys[n], refusals[n]
        FROM (SELECT *, hookproof_inbox_queue(senders[n], scopes[n], tenants[n]) AS queue FROM event OFFSET 0) AS event
        WHERE NOT has_consumers
    )
    SELECT keys[n] FROM event;

    IF has_consumers THEN
        PERFORM hookproof_inbox_fan_out(id_hashes, key_hashes, refusals);
    END IF;
    IF lines <> '{}' THEN
        lines := hookproof_inbox_lines_of(lines);
        PERFORM hookproof_inbox_lock_lines(lines);
        PERFORM hookproof_inbox_advance(lines);
    END IF;
END $$;

-- The entry and the state of each key that is known. One that only the store has finished has no entry.
CREATE FUNCTION hookproof_inbox_known(
    store text, keys text[], id_hashes bigint[], key_hashes bigint[], lock_timeout_ms bigint
) RETURNS TABLE (known_key text, entry bigint, known_state text) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    PERFORM hookproof_inbox_begin(), set_config('lock_timeout', lock_timeout_ms::text, true);
    RETURN QUERY
    SELECT asked.key, event.id, coalesce(event.state, 'done')
    FROM unnest(keys, id_hashes, key_hashes) AS asked (key, id_hash, key_hash)
    LEFT JOIN LATERAL (
        SELECT id, state FROM hookproof_inbox, hookproof_inbox_state(id, forget_at)
        WHERE id_hash = asked.id_hash AND key_hash = asked.key_hash OFFSET 0
    ) AS event ON true
    WHERE event.id IS NOT NULL
        OR asked.key IN (SELECT key FROM hookproof_inbox_in_store(store, keys) WHERE owner IS NULL);
END $$;

-- Queues an event again where it is dead or unrouted, as if it had just arrived. `new_body` replaces the
-- stored delivery, unless it is NULL or the event is in another state for some consumer. Returns whether
-- any consumer takes the event, or NULL if it is in another state by now.
CREATE FUNCTION hookproof_inbox_revive(
    entry bigint, new_key text, new_sender text, new_scope text, new_tenant text, new_event_id text,
    new_type text, new_full_type text,
    new_retention_ms bigint, new_keep_ms bigint, new_version bigint, new_order_key text,
    new_data_key bigint, new_request text, new_body bytea
) RETURNS boolean LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    takers text[];
BEGIN
    PERFORM hookproof_inbox_begin(), hookproof_inbox_hold_takers(), set_config('lock_timeout', '500', true);
    PERFORM hookproof_inbox_check_key(ARRAY[new_data_key]) WHERE new_body IS NOT NULL;
    PERFORM FROM hookproof_inbox WHERE id = entry FOR UPDATE;
    IF (SELECT state FROM hookproof_inbox_state(entry, NULL)) NOT IN ('dead', 'unrouted') THEN
        RETURN NULL;
    END IF;
    takers := ARRAY (SELECT taker FROM hookproof_inbox_offers(entry, NULL, '{dead, unrouted}'));
    IF takers = '{}' THEN
        RETURN false;
    END IF;

    -- This draws the next id, for which `nextval` would need a privilege of its own.
    INSERT INTO hookproof_inbox (id_hash, key_hash)
    SELECT id_hash, key_hash FROM hookproof_inbox WHERE id = entry
    ON CONFLICT (id_hash, key_hash)
    DO UPDATE SET arrival = excluded.id, received_at = date_trunc('milliseconds', now());
    IF new_body IS NOT NULL AND (SELECT bool_and(state IN ('dead', 'unrouted')) FROM hookproof_inbox_entries(entry)) THEN
        UPDATE hookproof_inbox SET key = new_key, sender = new_sender, scope = new_scope, tenant = new_tenant,
            event_id = new_event_id, event_type = new_type, full_type = new_full_type
        WHERE id = entry;
        UPDATE hookproof_inbox_bodies SET retention_ms = new_retention_ms, keep_ms = new_keep_ms,
            version = new_version, order_key = new_order_key,
            data_key = new_data_key, request = new_request, body = new_body
        WHERE event = entry;
    END IF;

    PERFORM FROM hookproof_inbox_change('requeue', ARRAY[entry], '{dead, unrouted}', NULL) WHERE is_locked;
    IF FOUND THEN
        RAISE 'another transaction has locked the event' USING ERRCODE = 'lock_not_available';
    END IF;
    UPDATE hookproof_inbox_jobs SET last_error = NULL WHERE event = entry AND consumer = ANY (takers);
    RETURN true;
END $$;
