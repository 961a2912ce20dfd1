-- Makes a fresh job for each offer of the events `ids`, which the caller has locked. Returns the jobs' events.
CREATE FUNCTION hookproof_inbox_requeue(ids bigint[], who text, states text[]) RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
    queued bigint[];
BEGIN
    WITH offer AS (
        SELECT id, taker, is_new FROM unnest(ids) AS id, hookproof_inbox_offers(id, who, states)
    ), dead AS (
        DELETE FROM hookproof_inbox_jobs WHERE ctid = ANY (ARRAY (
            SELECT (SELECT ctid FROM hookproof_inbox_jobs WHERE event = id AND consumer = taker) FROM offer
        )) RETURNING event, consumer, last_error, history
    ), finished AS (
        DELETE FROM hookproof_inbox_results WHERE ctid = ANY (ARRAY (
            SELECT (SELECT ctid FROM hookproof_inbox_results WHERE event = id AND consumer = taker) FROM offer
        )) RETURNING event, consumer, NULL::text,
            concat(history, '[' || (date_part('epoch', started_at) * 1000)::bigint || E',null]\n')
    ), job AS (
        INSERT INTO hookproof_inbox_jobs (
            event, consumer, last_error, history, queue, typed_queue, arrival, queued_at, due_at,
            retention_ms, keep_ms, state, version, order_key
        )
        SELECT ended.*, hookproof_inbox_queue(sender, scope, tenant),
            hookproof_inbox_typed_queue(hookproof_inbox_queue(sender, scope, tenant), event_type, full_type),
            coalesce(arrival, id), date_trunc('milliseconds', now()), clock_timestamp(),
            coalesce(retention_ms, 0), coalesce(keep_ms, 0),
            CASE WHEN order_key IS NULL THEN 'pending' ELSE 'waiting' END, version, consumer || order_key
        FROM (
            SELECT * FROM dead UNION ALL SELECT * FROM finished
            UNION ALL SELECT id, taker, NULL, NULL FROM offer WHERE is_new ORDER BY event
        ) AS ended
        CROSS JOIN LATERAL (SELECT * FROM hookproof_inbox WHERE id = ended.event OFFSET 0) AS event
        LEFT JOIN LATERAL (SELECT * FROM hookproof_inbox_bodies WHERE event = id OFFSET 0) AS body ON true
        RETURNING event
    )
    SELECT ARRAY (SELECT event FROM job) INTO queued;

    -- An event that had no consumer stays unrouted until all that want it now have it.
    DELETE FROM hookproof_inbox_results WHERE event = ANY (queued) AND consumer = '-'
        AND (SELECT true FROM hookproof_inbox_offers(event, NULL, '{unrouted}') WHERE is_new LIMIT 1) IS NULL;
    RETURN queued;
END $$;

-- Applies `action` to the events `ids`. These concern the entries in one of `states` of `who`, or of
-- all consumers if that is NULL:
--   requeue  makes a fresh job, if the body is there
--   purge    deletes a job, and the event if no other consumer has it
--   abandon  makes a job unrouted
-- These concern a whole event:
--   erase    leaves only the key's hashes, and the jobs whose handlers are running. All entries must
--            be in one of `states`
--   forget   leaves nothing of one that has expired
-- It returns the event of each entry that it changed, and the events that are locked and were passed over.
CREATE FUNCTION hookproof_inbox_change(action text, ids bigint[], states text[], who text)
RETURNS TABLE (entry bigint, is_locked boolean) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    held bigint[];
    lines text[];
    locked bigint[];
    jobs tid[];
    changed bigint[];
    deleted bigint[] := '{}';
BEGIN
    PERFORM hookproof_inbox_begin(), CASE action WHEN 'requeue' THEN hookproof_inbox_hold_takers() END;
    held := ARRAY (SELECT id FROM hookproof_inbox WHERE id = ANY (ids) FOR UPDATE SKIP LOCKED);
    lines := hookproof_inbox_lines_of(ARRAY (SELECT order_key FROM hookproof_inbox_bodies WHERE event = ANY (held)));
    PERFORM hookproof_inbox_lock_lines(lines);
    locked := ARRAY (SELECT id FROM hookproof_inbox WHERE id = ANY (ids) EXCEPT SELECT unnest(held)) || ARRAY (
        SELECT DISTINCT event FROM (
            SELECT event, consumer FROM hookproof_inbox_jobs WHERE event = ANY (held)
            EXCEPT SELECT * FROM (
                SELECT event, consumer FROM hookproof_inbox_jobs WHERE event = ANY (held) FOR UPDATE SKIP LOCKED
            ) AS job
        ) AS job
    );
    held := ARRAY (SELECT unnest(held) EXCEPT SELECT unnest(locked));

    IF action = 'requeue' THEN
        changed := hookproof_inbox_requeue(held, who, states);
    ELSIF action = 'forget' THEN
        changed := ARRAY (
            SELECT id FROM hookproof_inbox, hookproof_inbox_state(id, forget_at) WHERE id = ANY (held) AND state = 'expired'
        );
        deleted := changed;
    ELSIF action = 'erase' THEN
        changed := ARRAY (
            SELECT id FROM unnest(held) AS id,
                LATERAL (SELECT array_agg(state) AS has FROM hookproof_inbox_entries(id)) AS entries, unnest(has)
            WHERE has <@ states
        );
        UPDATE hookproof_inbox SET received_at = NULL, arrival = NULL, key = NULL, sender = NULL, scope = NULL,
            tenant = NULL, event_id = NULL, event_type = NULL, full_type = NULL,
            forget_at = greatest(
                now(),
                (SELECT max(expires_at) FROM (SELECT * FROM hookproof_inbox_results WHERE event = id OFFSET 0) AS result),
                (SELECT (SELECT now() + retention_ms * interval '1 ms' FROM hookproof_inbox_bodies WHERE event = id)
                    FROM hookproof_inbox_jobs WHERE event = id LIMIT 1)
            )
        WHERE id = ANY (changed);
        UPDATE hookproof_inbox_jobs SET state = 'erased', last_error = NULL, history = NULL
        WHERE event = ANY (changed) AND (owner IS NOT NULL) IS TRUE;
        DELETE FROM hookproof_inbox_jobs WHERE event = ANY (changed) AND (state <> 'erased') IS TRUE;
        DELETE FROM hookproof_inbox_results WHERE event = ANY (changed);
    ELSE
        SELECT array_agg(ctid), array_agg(event) INTO jobs, changed FROM hookproof_inbox_jobs
        WHERE event = ANY (held) AND state = ANY (states) AND consumer = coalesce(who, consumer);
        IF action = 'abandon' THEN
            PERFORM hookproof_inbox_finish(ARRAY (
                SELECT ctid FROM hookproof_inbox_jobs WHERE ctid = ANY (jobs) AND (state = 'committed') IS TRUE
            ), NULL);
            PERFORM hookproof_inbox_finish(jobs, 'unrouted');
        ELSE
            DELETE FROM hookproof_inbox_jobs WHERE ctid = ANY (jobs);
            deleted := ARRAY (
                SELECT id FROM unnest(changed) AS id WHERE (SELECT count(*) FROM hookproof_inbox_entries(id)) = 0
            );
        END IF;
    END IF;
    DELETE FROM hookproof_inbox WHERE id = ANY (deleted);
    DELETE FROM hookproof_inbox_results WHERE event = ANY (deleted);
    DELETE FROM hookproof_inbox_bodies
    WHERE event = ANY (changed) AND NOT (SELECT has_body FROM hookproof_inbox_has_body(event));
    PERFORM hookproof_inbox_advance(lines);

    RETURN QUERY SELECT unnest(changed), false UNION ALL SELECT unnest(locked), true;
END $$;

-- Deals with up to `size` of each kind of row whose time is over, and returns the largest number.
CREATE FUNCTION hookproof_inbox_sweep(size bigint) RETURNS bigint LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    due bigint[];
    events bigint;
    bodies bigint;
    signatures bigint;
    versions bigint;
    refused bigint;
BEGIN
    PERFORM hookproof_inbox_begin();
    due := ARRAY (
        (SELECT event FROM hookproof_inbox_results WHERE expires_at <= now() ORDER BY expires_at LIMIT size)
        UNION ALL
        (SELECT id FROM hookproof_inbox WHERE forget_at <= now() ORDER BY forget_at LIMIT size)
    );
    -- A result lasts as long as its event, which another consumer may still need.
    UPDATE hookproof_inbox_results AS result SET expires_at = greatest(
        (SELECT max(expires_at) FROM (SELECT * FROM hookproof_inbox_results WHERE event = result.event OFFSET 0) AS other),
        (SELECT now() + interval '1 day' FROM hookproof_inbox_jobs WHERE event = result.event LIMIT 1)
    ) WHERE event = ANY (ARRAY (
        SELECT id FROM hookproof_inbox
        WHERE id = ANY (due) AND (SELECT state FROM hookproof_inbox_state(id, forget_at)) <> 'expired'
        FOR UPDATE SKIP LOCKED
    ));
    GET DIAGNOSTICS events = ROW_COUNT;
    SELECT CASE WHEN events + count(*) > 0 THEN cardinality(due) ELSE 0 END INTO events
    FROM hookproof_inbox_change('forget', due, NULL, NULL) WHERE NOT is_locked;

    due := ARRAY (
        SELECT id FROM hookproof_inbox WHERE id = ANY (ARRAY (
            SELECT event FROM hookproof_inbox_results WHERE body_until <= now() ORDER BY body_until LIMIT size
        )) FOR UPDATE SKIP LOCKED
    );
    UPDATE hookproof_inbox_results SET body_until = NULL WHERE event = ANY (due) AND (body_until <= now()) IS TRUE;
    GET DIAGNOSTICS bodies = ROW_COUNT;
    DELETE FROM hookproof_inbox_bodies
    WHERE event = ANY (due) AND NOT (SELECT has_body FROM hookproof_inbox_has_body(event));

    DELETE FROM hookproof_inbox_signatures WHERE key = ANY (ARRAY (
        SELECT key FROM hookproof_inbox_signatures WHERE expires_at <= now()
        ORDER BY expires_at LIMIT size FOR UPDATE SKIP LOCKED
    ));
    GET DIAGNOSTICS signatures = ROW_COUNT;

    -- A version lasts for as long as any event of its object could be replayed.
    WITH latest AS (
        SELECT ctid AS place, (
            SELECT true FROM hookproof_inbox_bodies
            WHERE order_key = right(known.order_key, 32) AND version IS NOT NULL LIMIT 1
        ) AS is_needed
        FROM hookproof_inbox_versions AS known WHERE expires_at <= now()
        ORDER BY expires_at LIMIT size FOR UPDATE SKIP LOCKED
    ), kept AS (
        UPDATE hookproof_inbox_versions SET expires_at = now() + interval '1 day'
        WHERE ctid = ANY (ARRAY (SELECT place FROM latest WHERE is_needed))
    ), gone AS (
        DELETE FROM hookproof_inbox_versions WHERE ctid = ANY (ARRAY (SELECT place FROM latest WHERE is_needed IS NULL))
    )
    SELECT count(*) INTO versions FROM latest;

    DELETE FROM hookproof_inbox_gates WHERE name = ANY (ARRAY (
        SELECT name FROM hookproof_inbox_gates WHERE free_at < (date_part('epoch', now()) - 60) * 1000
        FOR UPDATE SKIP LOCKED
    ));

    DELETE FROM hookproof_inbox_refused WHERE id = ANY (ARRAY (
        SELECT id FROM hookproof_inbox_refused WHERE expires_at <= now()
        ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED
    ));
    GET DIAGNOSTICS refused = ROW_COUNT;
    DELETE FROM hookproof_inbox_origins WHERE origin = ANY (ARRAY (
        SELECT origin FROM hookproof_inbox_origins WHERE expires_at <= now() FOR UPDATE SKIP LOCKED
    ));
    RETURN greatest(events, bodies, signatures, versions, refused);
END $$;
