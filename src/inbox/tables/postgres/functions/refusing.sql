-- Stores requests of one origin. Of all that it has, it leaves the oldest that fill half of the limit,
-- and the newest that fill the rest. Returns how many it has counted as dropped.
CREATE FUNCTION hookproof_inbox_keep_refused(
    name bigint, new_sender text, new_scope text, new_tenant text, new_data_key bigint,
    sizes bigint[], requests text[], bodies bytea[], already_dropped bigint,
    max_requests bigint, max_bytes bigint, age_ms bigint
) RETURNS bigint LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    until timestamptz := now() + age_ms * interval '1 ms';
    total record;
    trimmed bigint := 0;
BEGIN
    PERFORM hookproof_inbox_begin(), set_config('lock_timeout', '2000', true);
    PERFORM hookproof_inbox_check_key(ARRAY[new_data_key]);
    -- The lock on this row makes the replicas take turns.
    INSERT INTO hookproof_inbox_origins AS known (origin, dropped, expires_at, sender, scope, tenant)
    VALUES (name, 0, until, new_sender, new_scope, new_tenant)
    ON CONFLICT (origin) DO UPDATE SET expires_at = greatest(known.expires_at, until);
    INSERT INTO hookproof_inbox_refused (origin, kept_at, expires_at, size, data_key, request, body)
    SELECT name, now(), until, sizes[n], new_data_key, requests[n], bodies[n]
    FROM generate_series(1, cardinality(sizes)) AS n ORDER BY n;

    SELECT count(*) AS requests, sum(size) AS bytes INTO total FROM hookproof_inbox_refused WHERE origin = name;
    IF total.requests > max_requests OR total.bytes > max_bytes THEN
        WITH request AS (
            SELECT id, size, row_number() OVER so_far AS number, sum(size) OVER so_far AS bytes
            FROM hookproof_inbox_refused WHERE origin = name WINDOW so_far AS (ORDER BY id ROWS UNBOUNDED PRECEDING)
        ), oldest AS MATERIALIZED (
            SELECT count(*) AS requests, coalesce(sum(size), 0) AS bytes
            FROM request WHERE number <= max_requests / 2 AND bytes <= max_bytes / 2
        )
        DELETE FROM hookproof_inbox_refused WHERE id = ANY (ARRAY (
            SELECT id FROM request, oldest WHERE number > oldest.requests AND (
                oldest.requests + total.requests - number + 1 > max_requests
                OR oldest.bytes + total.bytes - request.bytes + size > max_bytes
            )
        ));
        GET DIAGNOSTICS trimmed = ROW_COUNT;
    END IF;
    UPDATE hookproof_inbox_origins SET dropped = dropped + already_dropped + trimmed
    WHERE origin = name AND already_dropped + trimmed > 0;
    RETURN already_dropped + trimmed;
END $$;
