-- The consumers that want an event with this sender, scope, tenant, type and full type.
CREATE FUNCTION hookproof_inbox_takers(text, text, text, text, text) RETURNS TABLE (taker text)
LANGUAGE sql STABLE AS $$
    SELECT name FROM hookproof_inbox_consumers
    WHERE NOT is_removed AND (sender IS NULL OR sender = $1) AND (scope IS NULL OR scope = $2)
        AND (tenant IS NULL OR tenant = $3)
        AND (type_regex IS NULL OR coalesce($4, '') ~ type_regex OR $5 ~ type_regex)
    UNION ALL SELECT '.' WHERE NOT EXISTS (SELECT FROM hookproof_inbox_consumers)
$$;

-- The consumers for which an event can be queued again: `who`, or all if that is NULL, where it is in
-- one of `states`. It counts as unrouted for a consumer that wants it and never had it, if that
-- consumer is asked for or the event had none.
CREATE FUNCTION hookproof_inbox_offers(entry bigint, who text, states text[])
RETURNS TABLE (taker text, is_new boolean) LANGUAGE sql STABLE AS $$
    SELECT offer.* FROM hookproof_inbox_has_body(entry), LATERAL (
        SELECT consumer, false FROM hookproof_inbox_entries(entry)
        WHERE state = ANY (states) AND consumer = coalesce(who, consumer) AND consumer <> '-'
            AND consumer NOT IN (SELECT name FROM hookproof_inbox_consumers WHERE is_removed)
        UNION ALL
        SELECT taker, true
        FROM (SELECT * FROM hookproof_inbox WHERE id = entry OFFSET 0) AS event,
            hookproof_inbox_takers(sender, scope, tenant, event_type, full_type),
            (SELECT array_agg(consumer) AS had FROM hookproof_inbox_entries(entry)) AS entries
        WHERE 'unrouted' = ANY (states) AND taker <> ALL (had) AND coalesce(taker = who, '-' = ANY (had))
    ) AS offer WHERE has_body
$$;

-- Whoever makes jobs holds this, so no job is made for a consumer that has been removed, and none is
-- left out for one that has been added. It also keeps the data key from changing. Returns true.
CREATE FUNCTION hookproof_inbox_hold_takers() RETURNS boolean LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock_shared(x'686f6f6d'::integer, 0) IS NOT NULL
$$;

-- Tells the workers that the consumers or the rules have changed.
CREATE FUNCTION hookproof_inbox_revise() RETURNS void LANGUAGE sql AS $$
    INSERT INTO hookproof_inbox_consumers AS known (name, revision) VALUES ('.', 1)
    ON CONFLICT (name) DO UPDATE SET revision = known.revision + 1
$$;

-- Returns NULL if it has written the consumer, `stale` if the revision is another, or `busy` if the
-- consumer has jobs although it must have none.
CREATE FUNCTION hookproof_inbox_set_consumer(
    known_revision bigint, must_be_idle boolean, who text, removes boolean,
    new_sender text, new_scope text, new_tenant text, new_type text, new_regex text
) RETURNS text LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    -- Deliveries wait behind this.
    PERFORM hookproof_inbox_begin(), set_config('lock_timeout', '1000', true);
    PERFORM pg_advisory_xact_lock(x'686f6f6d'::integer, 0);
    IF coalesce((SELECT revision FROM hookproof_inbox_consumers WHERE name = '.'), 0) <> known_revision THEN
        RETURN 'stale';
    -- Each state has its own index, and a job that is `waiting` is behind one of these.
    ELSIF must_be_idle AND EXISTS (
        SELECT FROM hookproof_inbox_jobs WHERE state = 'pending' AND consumer = who
        UNION ALL SELECT FROM hookproof_inbox_jobs WHERE state IN ('suspect', 'dead') AND consumer = who
        UNION ALL SELECT FROM hookproof_inbox_jobs WHERE owner IS NOT NULL AND consumer = who
    ) THEN
        RETURN 'busy';
    END IF;
    PERFORM hookproof_inbox_revise();
    INSERT INTO hookproof_inbox_consumers (name) VALUES (who) ON CONFLICT DO NOTHING;
    UPDATE hookproof_inbox_consumers SET is_removed = removes, sender = new_sender, scope = new_scope,
        tenant = new_tenant, event_type = new_type, type_regex = new_regex
    WHERE name = who;
    RETURN NULL;
END $$;
