-- The server keeps the plans of these functions, also behind a pooler. A plan that was made for an
-- empty table must suit a full one. So each table is read by a key, in a subquery that the planner
-- cannot reorder, and `IS TRUE` hides a condition from an index that must not be used.
--
-- Locks are taken in one order: the consumers, events, lines, gates and then jobs.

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

-- The state of an event for each consumer that has it.
CREATE FUNCTION hookproof_inbox_entries(entry bigint) RETURNS TABLE (consumer text, state text)
LANGUAGE sql STABLE AS $$
    SELECT consumer, state FROM hookproof_inbox_jobs WHERE event = entry
    UNION ALL SELECT consumer, coalesce(skipped, 'done') FROM hookproof_inbox_results WHERE event = entry
$$;

-- The state of an event as a whole, which says what a redelivery does.
CREATE FUNCTION hookproof_inbox_state(entry bigint, forget_at timestamptz) RETURNS TABLE (state text)
LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN jobs = 0 AND coalesce(expires_at, forget_at) <= now() THEN 'expired'
        WHEN forget_at IS NOT NULL THEN (SELECT CASE WHEN is_split THEN 'split' ELSE 'erased' END
            FROM hookproof_inbox WHERE id = entry)
        WHEN is_dead THEN 'dead'
        WHEN is_unrouted THEN 'unrouted'
        WHEN jobs > 0 THEN 'pending'
        ELSE 'done' END
    FROM (SELECT count(*), bool_or(state = 'dead') FROM hookproof_inbox_jobs WHERE event = entry)
            AS job (jobs, is_dead),
        (SELECT bool_or(skipped = 'unrouted'), max(expires_at)
            FROM hookproof_inbox_results WHERE event = entry) AS result (is_unrouted, expires_at)
$$;

-- A body serves all consumers for as long as one of them needs it.
CREATE FUNCTION hookproof_inbox_has_body(entry bigint) RETURNS TABLE (has_body boolean)
LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        (SELECT true FROM hookproof_inbox_jobs WHERE event = entry AND state <> 'erased' LIMIT 1),
        (SELECT (SELECT true FROM hookproof_inbox_results WHERE event = entry AND (body_until > now()) IS TRUE LIMIT 1)
            FROM hookproof_inbox_bodies WHERE event = entry),
        false
    )
$$;

-- Turns jobs that the caller has locked into results, and returns their owners. An erased job just goes.
-- Two consumers that finish together would each see the other's job, so their body is left to the sweep.
CREATE FUNCTION hookproof_inbox_finish(jobs tid[], skipped_as text) RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
    finished bigint[];
BEGIN
    WITH job AS (
        DELETE FROM hookproof_inbox_jobs WHERE ctid = ANY (jobs)
        RETURNING event, consumer, owner, attempts, history, started_at, state, order_key, version, keep_ms,
            now() + greatest(keep_ms, retention_ms) * interval '1 ms' AS expires_at,
            keep_ms > 0 OR EXISTS (SELECT FROM hookproof_inbox_consumers WHERE name > '.') AS keeps_body
    ), result AS (
        INSERT INTO hookproof_inbox_results
            (event, consumer, attempts, history, started_at, skipped, expires_at, body_until)
        SELECT event, consumer, attempts, history,
            CASE WHEN skipped_as IS NULL OR owner IS NOT NULL THEN started_at END,
            skipped_as, expires_at,
            CASE WHEN skipped_as IS NOT NULL THEN expires_at WHEN keeps_body THEN now() + keep_ms * interval '1 ms' END
        FROM job WHERE state <> 'erased'
    ), body AS (
        DELETE FROM hookproof_inbox_bodies
        WHERE event = ANY (ARRAY (SELECT event FROM job WHERE NOT keeps_body AND skipped_as IS NULL))
    ), latest AS (
        INSERT INTO hookproof_inbox_versions AS known (order_key, version, expires_at)
        SELECT order_key, version, expires_at FROM job WHERE version IS NOT NULL AND skipped_as IS NULL
        ON CONFLICT (order_key) DO UPDATE SET version = greatest(known.version, excluded.version),
            expires_at = greatest(known.expires_at, excluded.expires_at)
    )
    SELECT ARRAY (SELECT owner FROM job WHERE state <> 'erased') INTO finished;
    RETURN finished;
END $$;
