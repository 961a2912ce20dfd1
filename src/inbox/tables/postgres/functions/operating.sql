-- Applies `action` to those of the events `ids` that are in one of `states`:
--   requeue  makes a fresh job, if the body is there
--   erase    leaves only the key's hashes, and the job of a handler that is running
--   forget   leaves nothing
-- It returns the events that it changed, and those that it passed over because they are locked.
CREATE FUNCTION hookproof_inbox_change(action text, ids bigint[], states text[])
RETURNS TABLE (entry bigint, is_locked boolean) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    held bigint[];
    lines text[];
    locked bigint[];
    chosen bigint[];
BEGIN
    PERFORM hookproof_inbox_begin();
    held := ARRAY (SELECT id FROM hookproof_inbox WHERE id = ANY (ids) FOR UPDATE SKIP LOCKED);
    lines := array_remove(ARRAY (SELECT DISTINCT order_key FROM hookproof_inbox_bodies WHERE event = ANY (held)), NULL);
    PERFORM hookproof_inbox_lock_lines(lines);
    locked := ARRAY (SELECT id FROM hookproof_inbox WHERE id = ANY (ids) EXCEPT SELECT unnest(held)) || ARRAY (
        SELECT event FROM hookproof_inbox_jobs WHERE event = ANY (held)
        EXCEPT SELECT * FROM (
            SELECT event FROM hookproof_inbox_jobs WHERE event = ANY (held) FOR UPDATE SKIP LOCKED
        ) AS job
    );
    chosen := ARRAY (
        SELECT id FROM hookproof_inbox, hookproof_inbox_state(id, forget_at)
        WHERE id = ANY (held) AND id <> ALL (locked) AND state = ANY (states)
    );

    IF action = 'requeue' THEN
        WITH dead AS (
            DELETE FROM hookproof_inbox_jobs WHERE event = ANY (chosen)
            RETURNING event, consumer, last_error, history
        ), finished AS (
            DELETE FROM hookproof_inbox_results WHERE event = ANY (chosen) AND (body_until > now()) IS TRUE
            RETURNING event, consumer, NULL::text,
                concat(history, '[' || (date_part('epoch', started_at) * 1000)::bigint || E',null]\n')
        ), job AS (
            INSERT INTO hookproof_inbox_jobs (
                event, consumer, last_error, history, queue, typed_queue, arrival, queued_at, due_at,
                retention_ms, keep_ms, state, order_key
            )
            SELECT ended.*, hookproof_inbox_queue(sender, scope, tenant),
                hookproof_inbox_typed_queue(hookproof_inbox_queue(sender, scope, tenant), event_type, full_type),
                coalesce(arrival, id), date_trunc('milliseconds', now()), clock_timestamp(),
                coalesce(retention_ms, 0), coalesce(keep_ms, 0),
                CASE WHEN order_key IS NULL THEN 'pending' ELSE 'waiting' END, order_key
            FROM (SELECT * FROM dead UNION ALL SELECT * FROM finished ORDER BY event) AS ended
            CROSS JOIN LATERAL (SELECT * FROM hookproof_inbox WHERE id = ended.event OFFSET 0) AS event
            LEFT JOIN LATERAL (SELECT * FROM hookproof_inbox_bodies WHERE event = id OFFSET 0) AS body ON true
            RETURNING event
        )
        SELECT ARRAY (SELECT event FROM job) INTO chosen;
    ELSE
        IF action = 'erase' THEN
            UPDATE hookproof_inbox SET received_at = NULL, arrival = NULL, key = NULL, sender = NULL, scope = NULL,
                tenant = NULL, event_id = NULL, event_type = NULL, full_type = NULL,
                forget_at = coalesce(
                    (SELECT expires_at FROM hookproof_inbox_results WHERE event = id),
                    (SELECT now() + retention_ms * interval '1 ms' FROM hookproof_inbox_bodies WHERE event = id),
                    now()
                )
            WHERE id = ANY (chosen);
            UPDATE hookproof_inbox_jobs SET state = 'erased', last_error = NULL, history = NULL
            WHERE event = ANY (chosen) AND (owner IS NOT NULL) IS TRUE;
        ELSE
            DELETE FROM hookproof_inbox WHERE id = ANY (chosen);
        END IF;
        DELETE FROM hookproof_inbox_jobs WHERE event = ANY (chosen) AND state <> 'erased';
        DELETE FROM hookproof_inbox_results WHERE event = ANY (chosen);
        DELETE FROM hookproof_inbox_bodies WHERE event = ANY (chosen);
    END IF;
    PERFORM hookproof_inbox_advance(lines);

    RETURN QUERY SELECT unnest(chosen), false UNION ALL SELECT unnest(locked), true;
END $$;

-- Deletes up to `size` of each kind of row whose time is over, and returns the largest number.
CREATE FUNCTION hookproof_inbox_sweep(size bigint) RETURNS bigint LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    events bigint;
    bodies bigint;
    signatures bigint;
BEGIN
    PERFORM hookproof_inbox_begin();
    SELECT count(*) INTO events FROM hookproof_inbox_change('forget', ARRAY (
        (SELECT event FROM hookproof_inbox_results WHERE expires_at <= now() ORDER BY expires_at LIMIT size)
        UNION ALL
        (SELECT id FROM hookproof_inbox WHERE forget_at <= now() ORDER BY forget_at LIMIT size)
    ), '{expired}') WHERE NOT is_locked;

    WITH result AS (
        UPDATE hookproof_inbox_results SET body_until = NULL WHERE event = ANY (ARRAY (
            SELECT event FROM hookproof_inbox_results WHERE body_until <= now()
            ORDER BY body_until LIMIT size FOR UPDATE SKIP LOCKED
        )) RETURNING event
    )
    DELETE FROM hookproof_inbox_bodies WHERE event = ANY (ARRAY (SELECT event FROM result));
    GET DIAGNOSTICS bodies = ROW_COUNT;

    DELETE FROM hookproof_inbox_signatures WHERE key = ANY (ARRAY (
        SELECT key FROM hookproof_inbox_signatures WHERE expires_at <= now()
        ORDER BY expires_at LIMIT size FOR UPDATE SKIP LOCKED
    ));
    GET DIAGNOSTICS signatures = ROW_COUNT;
    RETURN greatest(events, bodies, signatures);
END $$;

-- They run with their caller's rights, so the grants on the tables decide who can use them.
GRANT EXECUTE ON FUNCTION hookproof_inbox_begin, hookproof_inbox_state, hookproof_inbox_lock_lines,
    hookproof_inbox_advance, hookproof_inbox_in_store, hookproof_inbox_accept, hookproof_inbox_known,
    hookproof_inbox_revive, hookproof_inbox_heads, hookproof_inbox_finish, hookproof_inbox_record,
    hookproof_inbox_exchange, hookproof_inbox_change, hookproof_inbox_sweep, hookproof_inbox_queue,
    hookproof_inbox_typed_queue
TO PUBLIC;
