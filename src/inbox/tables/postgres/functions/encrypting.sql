-- Fails unless each of `data_keys` is the inbox's current one, which then stays so until the commit.
-- Returns true.
CREATE FUNCTION hookproof_inbox_check_key(data_keys bigint[]) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    is_held boolean := hookproof_inbox_hold_takers();
BEGIN
    IF array_remove(data_keys, (SELECT data_key FROM hookproof_inbox_keyring WHERE id = 1)) <> '{}' THEN
        RAISE 'the inbox has another data key' USING ERRCODE = 'HP001';
    END IF;
    RETURN true;
END $$;

-- Does nothing unless the table has the revision before this one, or no row.
CREATE FUNCTION hookproof_inbox_set_keyring(new_revision bigint, new_data_key bigint, new_keys text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    -- Deliveries wait behind this.
    PERFORM hookproof_inbox_begin(), set_config('lock_timeout', '1000', true);
    PERFORM pg_advisory_xact_lock(x'686f6f6d'::integer, 0);
    INSERT INTO hookproof_inbox_keyring AS known (id, revision, data_key, wrapped_keys)
    VALUES (1, new_revision, new_data_key, new_keys)
    ON CONFLICT (id) DO UPDATE SET revision = new_revision, data_key = new_data_key, wrapped_keys = new_keys
    WHERE known.revision = new_revision - 1;
    RETURN FOUND;
END $$;

-- Puts each entry's new texts where its old ones still stand, and returns for how many entries it did.
-- It passes over what is locked.
CREATE FUNCTION hookproof_inbox_set_errors(
    data_key bigint, events bigint[], consumers text[], old_errors text[], old_histories text[],
    new_errors text[], new_histories text[]
) RETURNS bigint LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    held bigint[];
    at integer;
    changed bigint := 0;
BEGIN
    PERFORM hookproof_inbox_begin(), hookproof_inbox_check_key(ARRAY[data_key]);
    held := ARRAY (SELECT id FROM hookproof_inbox WHERE id = ANY (events) FOR UPDATE SKIP LOCKED);
    PERFORM hookproof_inbox_lock_lines(ARRAY (
        SELECT order_key FROM hookproof_inbox_jobs WHERE event = ANY (held) AND (order_key IS NOT NULL) IS TRUE
    ));
    FOR at IN SELECT n FROM generate_series(1, cardinality(events)) AS n WHERE events[n] = ANY (held) LOOP
        UPDATE hookproof_inbox_jobs SET last_error = new_errors[at], history = new_histories[at]
        WHERE ctid = (
            SELECT ctid FROM hookproof_inbox_jobs WHERE event = events[at] AND consumer = consumers[at]
                AND (last_error, history) IS NOT DISTINCT FROM (old_errors[at], old_histories[at])
            FOR UPDATE SKIP LOCKED
        );
        IF NOT FOUND THEN
            UPDATE hookproof_inbox_results SET history = new_histories[at]
            WHERE event = events[at] AND consumer = consumers[at] AND history = old_histories[at];
        END IF;
        changed := changed + FOUND::integer;
    END LOOP;
    RETURN changed;
END $$;
