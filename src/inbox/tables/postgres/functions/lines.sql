-- A line is the jobs with one order key that are not dead. Whoever changes one holds its lock.
-- Lines share 4,096 locks, because the server has room for only so many.
CREATE FUNCTION hookproof_inbox_lock_lines(order_keys text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(x'686f6f6c'::integer, number)
    FROM (
        SELECT DISTINCT hashtext(line) & 4095 AS number FROM unnest(order_keys) AS line ORDER BY number
    ) AS locks;
END $$;

-- Every consumer's line for each of these bodies' order keys.
CREATE FUNCTION hookproof_inbox_lines_of(order_keys text[]) RETURNS text[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY (
        SELECT DISTINCT name || order_key
        FROM unnest(order_keys) AS order_key, (SELECT name FROM hookproof_inbox_consumers UNION SELECT '.') AS consumer
        WHERE order_key IS NOT NULL
    );
END $$;

-- Puts the right job at the front of each line. All others are `waiting`, where no pickup reads them.
-- Jobs go by arrival, and a postponed one goes behind those that were queued before it is due.
CREATE FUNCTION hookproof_inbox_advance(order_keys text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    outdated tid[];
BEGIN
    -- A job is superseded by a higher version that is done, or is in its line.
    outdated := ARRAY (
        SELECT job.ctid
        FROM (SELECT DISTINCT unnest(order_keys)) AS lines (line),
            LATERAL (
                SELECT version FROM hookproof_inbox_jobs
                WHERE order_key = line AND version IS NOT NULL AND state <> 'dead' ORDER BY version DESC LIMIT 1
            ) AS highest,
            LATERAL (
                SELECT ctid FROM hookproof_inbox_jobs
                WHERE order_key = line AND state <> 'dead' AND (owner IS NULL) IS TRUE AND version < greatest(
                    highest.version, (SELECT version FROM hookproof_inbox_versions WHERE order_key = line)
                ) FOR UPDATE
            ) AS job
    );
    IF outdated <> '{}' THEN
        PERFORM hookproof_inbox_finish(outdated, 'superseded');
    END IF;

    -- A job that has been tried keeps the front, unless it has postponed itself.
    UPDATE hookproof_inbox_jobs SET state = 'waiting'
    WHERE (state = 'pending') IS TRUE AND ctid = ANY (ARRAY (
        SELECT front.ctid
        FROM unnest(order_keys) AS line,
            LATERAL (
                SELECT ctid, * FROM hookproof_inbox_jobs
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
    WHERE ctid = ANY (ARRAY (
        SELECT (
            SELECT place FROM (
                (SELECT ctid AS place, queued_at AS turn, postponed FROM hookproof_inbox_jobs
                WHERE order_key = line AND state = 'waiting' AND NOT postponed ORDER BY arrival LIMIT 1)
                UNION ALL
                (SELECT ctid, due_at, postponed FROM hookproof_inbox_jobs
                WHERE order_key = line AND state = 'waiting' AND postponed ORDER BY due_at LIMIT 1)
            ) AS candidate ORDER BY turn, postponed LIMIT 1
        )
        FROM unnest(order_keys) AS line
        WHERE (SELECT event FROM hookproof_inbox_jobs
            WHERE order_key = line AND state NOT IN ('waiting', 'dead')) IS NULL
    ));
END $$;
