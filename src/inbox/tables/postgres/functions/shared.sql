-- The server keeps the plans of these functions, also behind a pooler. A plan that was made for an
-- empty table must suit a full one. So each table is read by a key, in a subquery that the planner
-- cannot reorder, and `IS TRUE` hides a condition from an index that must not be used.
--
-- Locks are taken in one order: events, then lines, then jobs.

-- Makes the commit wait for the disk and for any synchronous standby, and returns true.
CREATE FUNCTION hookproof_inbox_begin() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    -- A statement must see what was committed while an earlier one waited for a lock.
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'the inbox needs the isolation level READ COMMITTED' USING ERRCODE = '25001';
    END IF;
    RETURN current_setting('synchronous_commit') IN ('on', 'remote_apply')
        OR set_config('synchronous_commit', 'on', true) = 'on';
END $$;

-- An event's state is its job's, or else its result's.
CREATE FUNCTION hookproof_inbox_state(entry bigint, forget_at timestamptz) RETURNS TABLE (state text)
LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        (SELECT job.state FROM hookproof_inbox_jobs AS job WHERE event = entry),
        (SELECT CASE WHEN expires_at <= now() THEN 'expired' WHEN unrouted THEN 'unrouted' ELSE 'done' END
            FROM hookproof_inbox_results WHERE event = entry),
        CASE WHEN forget_at <= now() THEN 'expired' ELSE 'erased' END
    )
$$;

-- A line is the jobs with one order key that are not dead. Whoever changes one holds its lock.
-- Lines share 4,096 locks, because the server has room for only so many.
CREATE FUNCTION hookproof_inbox_lock_lines(order_keys text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(x'686f6f6c'::integer, number)
    FROM (
        SELECT DISTINCT hashtext(line) & 4095 AS number FROM unnest(order_keys) AS line ORDER BY number
    ) AS locks;
END $$;

-- Puts the right job at the front of each line. All others are `waiting`, where no pickup reads them.
-- Jobs go by arrival, and a postponed one goes behind those that were queued before it is due.
CREATE FUNCTION hookproof_inbox_advance(order_keys text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- A job that has been tried keeps the front, unless it has postponed itself.
    UPDATE hookproof_inbox_jobs SET state = 'waiting'
    WHERE (state = 'pending') IS TRUE AND event = ANY (ARRAY (
        SELECT front.event
        FROM unnest(order_keys) AS line,
            LATERAL (
                SELECT * FROM hookproof_inbox_jobs
                WHERE order_key = line AND state NOT IN ('waiting', 'dead') OFFSET 0
            ) AS front,
            LATERAL (
                SELECT * FROM hookproof_inbox_jobs
                WHERE order_key = front.order_key AND state = 'waiting' AND NOT postponed
                ORDER BY arrival LIMIT 1
            ) AS behind
        WHERE CASE WHEN front.postponed THEN behind.queued_at <= front.due_at
            ELSE front.attempts = 0 AND behind.arrival < front.arrival END
    ));

    UPDATE hookproof_inbox_jobs SET state = 'pending'
    WHERE event = ANY (ARRAY (
        SELECT (
            SELECT event FROM (
                (SELECT event, queued_at AS turn, postponed FROM hookproof_inbox_jobs
                WHERE order_key = line AND state = 'waiting' AND NOT postponed ORDER BY arrival LIMIT 1)
                UNION ALL
                (SELECT event, due_at, postponed FROM hookproof_inbox_jobs
                WHERE order_key = line AND state = 'waiting' AND postponed ORDER BY due_at LIMIT 1)
            ) AS candidate ORDER BY turn, postponed LIMIT 1
        )
        FROM unnest(order_keys) AS line
        WHERE (SELECT event FROM hookproof_inbox_jobs
            WHERE order_key = line AND state NOT IN ('waiting', 'dead')) IS NULL
    ));
END $$;
