-- Deletes the rules `names`, and returns whether there were any. Unless `is_each_tenant` is NULL, it
-- then writes a rule under the first name.
CREATE FUNCTION hookproof_inbox_set_rule(
    names bigint[], who text, new_sender text, new_scope text, new_tenant text,
    new_per_second bigint, new_concurrency bigint, is_each_tenant boolean
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    was_there boolean;
BEGIN
    PERFORM hookproof_inbox_begin(), hookproof_inbox_revise();
    DELETE FROM hookproof_inbox_rules WHERE name = ANY (names);
    was_there := FOUND;
    INSERT INTO hookproof_inbox_rules (name, consumer, sender, scope, tenant, per_second, concurrency, each_tenant)
    SELECT names[1], who, new_sender, new_scope, new_tenant, new_per_second, new_concurrency, is_each_tenant
    WHERE is_each_tenant IS NOT NULL;
    RETURN was_there;
END $$;

-- The gates that a pickup must pass. `shares` are the places of its shares that pass this one, and
-- `queues` their queues. `free_at` is when its rate allows the next start: starts that were not used
-- stay on offer for 100 ms, which makes up for a worker that asks late.
CREATE FUNCTION hookproof_inbox_gates_of(gates json, now_ms double precision) RETURNS TABLE (
    number bigint, name bigint, consumer text, sender text, scope text, tenant text, each_tenant boolean,
    concurrency bigint, shares integer[], queues bigint[],
    step_ms double precision, free_at double precision, promised_to text, promised_at double precision
) LANGUAGE sql STABLE AS $$
    SELECT ordinality, gate.name, consumer, sender, scope, tenant, each_tenant, concurrency, shares, queues,
        1000 / per_second, greatest(free_at, now_ms - 100), promised_to, promised_at
    FROM ROWS FROM (json_to_recordset(gates) AS (
        name bigint, consumer text, sender text, scope text, tenant text, each_tenant boolean,
        per_second double precision, concurrency bigint, shares integer[], queues bigint[]
    )) WITH ORDINALITY AS gate
    LEFT JOIN LATERAL (
        SELECT free_at, promised_to, promised_at FROM hookproof_inbox_gates AS stored
        WHERE stored.name = gate.name OFFSET 0
    ) AS stored ON true
$$;

-- Locks the gates, and says how many jobs of `who` each lets start. `wait_ms` is how long it then stays
-- shut, or NULL if that depends on the jobs that are running.
CREATE FUNCTION hookproof_inbox_rooms(who text, gates json)
RETURNS TABLE (number bigint, shares integer[], room bigint, wait_ms bigint) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    now_ms double precision;
BEGIN
    PERFORM pg_advisory_xact_lock(x'686f6f6e'::integer, number) FROM (
        SELECT DISTINCT (name & 1023)::integer AS number FROM json_to_recordset(gates) AS gate (name bigint) ORDER BY 1
    ) AS locks;
    now_ms := date_part('epoch', clock_timestamp()) * 1000;
    RETURN QUERY
    WITH running AS MATERIALIZED (
        SELECT consumer, queue, sender, scope, tenant
        FROM hookproof_inbox_jobs AS job, LATERAL (SELECT * FROM hookproof_inbox WHERE id = job.event OFFSET 0) AS event
        WHERE owner IS NOT NULL AND held_until > now()
    )
    SELECT number, shares, greatest(0, least(starts, places - promised))::bigint, CASE
        WHEN starts <= coalesce(places - promised, starts) THEN ceil(free_at + starts * step_ms - now_ms)::bigint
        WHEN places = 1 AND promised = 1 THEN 50 END
    FROM hookproof_inbox_gates_of(gates, now_ms) AS gate, LATERAL (
        SELECT CASE WHEN step_ms IS NOT NULL THEN greatest(0, floor((now_ms - free_at) / step_ms) + 1) END AS starts,
            CASE WHEN concurrency IS NOT NULL THEN concurrency - (
                SELECT count(*) FROM running AS job
                -- Of an erased event, only the queue is known.
                WHERE job.consumer = coalesce(gate.consumer, job.consumer) AND (job.queue = ANY (queues)
                    OR job.sender = coalesce(gate.sender, job.sender) AND job.scope = coalesce(gate.scope, job.scope)
                    AND (job.tenant IS NOT DISTINCT FROM gate.tenant OR gate.tenant IS NULL AND NOT each_tenant))
            ) END AS places,
            ((promised_to <> who AND now_ms - promised_at BETWEEN 1000 AND 2000) IS TRUE)::integer AS promised
        OFFSET 0
    ) AS allowed
    ORDER BY number;
END $$;

-- Charges the gates for the jobs that were taken, whose queues are `taken`. `rooms` and `waits_ms` are
-- what `hookproof_inbox_rooms` has said.
-- A worker fills a place in the commit that frees it, so another consumer could wait for ever. One
-- that finds every place taken is therefore promised one, from one second on, for a second.
CREATE FUNCTION hookproof_inbox_charge(who text, gates json, taken bigint[], rooms bigint[], waits_ms bigint[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    now_ms double precision := date_part('epoch', clock_timestamp()) * 1000;
BEGIN
    INSERT INTO hookproof_inbox_gates (name, free_at, promised_to, promised_at)
    SELECT name, free_at + starts * coalesce(step_ms, 0),
        CASE WHEN rooms[number] = 0 THEN who ELSE nullif(promised_to, who) END,
        CASE WHEN rooms[number] = 0 THEN now_ms WHEN promised_to <> who THEN promised_at END
    FROM hookproof_inbox_gates_of(gates, now_ms),
        LATERAL (SELECT count(*) AS starts FROM unnest(taken) AS queue WHERE queue = ANY (queues)) AS job
    WHERE CASE WHEN rooms[number] > 0 THEN starts > 0 AND step_ms IS NOT NULL OR promised_to = who
        ELSE waits_ms[number] IS NULL AND (promised_at >= now_ms - 2000) IS NOT TRUE END
    ON CONFLICT (name) DO UPDATE
    SET free_at = excluded.free_at, promised_to = excluded.promised_to, promised_at = excluded.promised_at;
END $$;
