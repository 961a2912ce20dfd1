-- The first pending job of each of `who`'s queues, due or not. `grain` says what a queue is: the jobs
-- of a `tenant`, those of one `type` among them, or one `event`. It lists up to `size` queues from `start`
-- on, or if that is NULL, the queues of the newest `size` events.
CREATE FUNCTION hookproof_inbox_heads(who text, grain text, start bigint, size bigint) RETURNS TABLE (
    name bigint, queue bigint, due_at timestamptz, read_at timestamptz,
    id bigint, received_at timestamptz, key text, sender text, scope text, tenant text,
    event_id text, event_type text, full_type text
) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    heads bigint[];
BEGIN
    PERFORM hookproof_inbox_begin();
    IF start IS NULL THEN
        heads := ARRAY (
            SELECT DISTINCT ON (CASE grain WHEN 'tenant' THEN queue WHEN 'type' THEN typed_queue ELSE event END) event
            FROM hookproof_inbox_jobs
            WHERE event > (SELECT max(id) FROM hookproof_inbox) - size AND (state = 'pending' AND consumer = who) IS TRUE
            ORDER BY CASE grain WHEN 'tenant' THEN queue WHEN 'type' THEN typed_queue ELSE event END, due_at
        );
    ELSIF grain = 'tenant' THEN
        heads := ARRAY (
            WITH RECURSIVE head AS (
                (SELECT queue, event FROM hookproof_inbox_jobs
                WHERE state = 'pending' AND consumer = who AND queue >= start ORDER BY queue, due_at LIMIT 1)
                UNION ALL
                SELECT following.* FROM head, LATERAL (
                    SELECT queue, event FROM hookproof_inbox_jobs
                    WHERE state = 'pending' AND consumer = who AND queue > head.queue ORDER BY queue, due_at LIMIT 1
                ) AS following
            ) SELECT event FROM head LIMIT size
        );
    ELSIF grain = 'type' THEN
        heads := ARRAY (
            WITH RECURSIVE head AS (
                (SELECT typed_queue, event FROM hookproof_inbox_jobs
                WHERE state = 'pending' AND consumer = who AND typed_queue >= start ORDER BY typed_queue, due_at LIMIT 1)
                UNION ALL
                SELECT following.* FROM head, LATERAL (
                    SELECT typed_queue, event FROM hookproof_inbox_jobs
                    WHERE state = 'pending' AND consumer = who AND typed_queue > head.typed_queue
                    ORDER BY typed_queue, due_at LIMIT 1
                ) AS following
            ) SELECT event FROM head LIMIT size
        );
    ELSE
        heads := ARRAY (
            SELECT event FROM hookproof_inbox_jobs
            WHERE event >= start AND (state = 'pending' AND consumer = who) IS TRUE ORDER BY event LIMIT size
        );
    END IF;

    RETURN QUERY
    SELECT CASE grain WHEN 'tenant' THEN queue WHEN 'type' THEN typed_queue ELSE job.event END,
        queue, due_at, clock_timestamp(),
        id, received_at, key, sender, scope, tenant, event_id, event_type, full_type
    FROM unnest(heads) AS head,
        LATERAL (SELECT * FROM hookproof_inbox_jobs WHERE event = head AND consumer = who OFFSET 0) AS job,
        LATERAL (SELECT * FROM hookproof_inbox WHERE id = head OFFSET 0) AS event;
END $$;

-- Records how one attempt ended. Returns NULL if that simply applied, and else the reason: the job is
-- `locked`, was `committed` by its handler, or is `gone`.
CREATE FUNCTION hookproof_inbox_record(
    who text, entry bigint, holder bigint, queued_ms bigint, cause text, new_state text, delay_ms bigint,
    error text, history_line text
) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    job record;
BEGIN
    SELECT ctid, state,
        (owner = holder AND (cause <> 'lapse' OR held_until <= now())) IS TRUE AS is_held,
        queued_at = timestamptz 'epoch' + queued_ms * interval '1 ms' AS is_same_run
    INTO job FROM hookproof_inbox_jobs WHERE event = entry AND consumer = who FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN coalesce((SELECT 'locked' FROM hookproof_inbox_jobs WHERE event = entry AND consumer = who), 'gone');
    ELSIF job.state IN ('committed', 'erased') THEN
        IF job.is_held THEN
            PERFORM hookproof_inbox_finish(ARRAY[job.ctid], NULL);
        END IF;
        RETURN CASE WHEN job.is_held AND job.state = 'committed' THEN 'committed' ELSE 'gone' END;
    -- Work that has succeeded counts even if its lease was lost, but not for a later run.
    ELSIF NOT (job.is_held OR new_state = 'done' AND job.is_same_run) THEN
        RETURN 'gone';
    ELSIF new_state IN ('done', 'unrouted') THEN
        PERFORM hookproof_inbox_finish(ARRAY[job.ctid], nullif(new_state, 'done'));
    ELSE
        -- A worker that has yet to learn of the current data key must leave no text that others could read.
        IF (SELECT error NOT LIKE 'encrypted:' || data_key || ':%' FROM hookproof_inbox_keyring WHERE id = 1) THEN
            error := NULL;
            history_line := NULL;
        END IF;
        UPDATE hookproof_inbox_jobs SET state = new_state, owner = NULL, held_until = NULL,
            due_at = coalesce(now() + delay_ms * interval '1 ms', due_at),
            attempts = attempts - (cause IN ('postponement', 'hand-back'))::integer,
            lapses = lapses + (cause = 'lapse')::integer,
            postponed = cause = 'postponement',
            postponed_ms = CASE cause WHEN 'postponement'
                THEN coalesce(postponed_ms, 0) + delay_ms + ceil(date_part('epoch', now() - started_at) * 1000)
                ELSE postponed_ms END,
            last_error = coalesce(error, last_error),
            history = nullif(right(concat(history, history_line), 6000), '')
        WHERE ctid = job.ctid;
    END IF;
    RETURN NULL;
END $$;

-- Records results, and in the same commit takes up to `shares` due jobs from the queues `names`.
-- Each queue is read from its floor on, and gives no more than `gates` allow. A job's owner is `pickup`
-- plus its event's id. A row is a job that was taken, the verdict on the result at that place in the
-- arrays, the `room` of the gate at that place, or `stale` if the worker's rules are out of date.
-- `succeeded` repeats the owners whose state is `done`. Most are, and those are finished together.
CREATE FUNCTION hookproof_inbox_exchange(
    who text, succeeded bigint[], events bigint[], owners bigint[], queued_ms bigint[], order_keys text[],
    causes text[], states text[], delays_ms bigint[], errors text[], history_lines text[],
    pickup bigint, lease_ms bigint, grain text, names bigint[], shares bigint[], floors_ms bigint[],
    known_revision bigint, gates json
) RETURNS TABLE (
    place integer, verdict text, room bigint, wait_ms bigint,
    name bigint, queue bigint, due_at timestamptz, queued_at timestamptz, started_at timestamptz,
    attempts integer, lapses integer, alone boolean, postponed_ms bigint, order_key text,
    id bigint, received_at timestamptz, key text, sender text, scope text, tenant text,
    event_id text, event_type text, full_type text,
    retention_ms bigint, data_key bigint, request text, body bytea
) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    lines text[] := array_remove(order_keys, NULL);
    jobs tid[];
    finished bigint[] := '{}';
    at integer;
    gate record;
    rooms bigint[];
    waits_ms bigint[];
    -- As an assignment, this costs less than as a statement.
    has_begun boolean := hookproof_inbox_begin();
BEGIN
    IF lines <> '{}' THEN
        PERFORM hookproof_inbox_lock_lines(lines);
    END IF;

    IF succeeded <> '{}' THEN
        finished := hookproof_inbox_finish(
            ARRAY (SELECT ctid FROM hookproof_inbox_jobs WHERE owner = ANY (succeeded) FOR UPDATE SKIP LOCKED), NULL
        );
    END IF;
    IF cardinality(finished) < cardinality(events) THEN
        FOR at IN
            SELECT number FROM unnest(owners) WITH ORDINALITY AS result (holder, number)
            WHERE holder NOT IN (SELECT unnest(finished))
        LOOP
            place := at;
            verdict := hookproof_inbox_record(
                who, events[at], owners[at], queued_ms[at], causes[at], states[at], delays_ms[at], errors[at],
                history_lines[at]
            );
            IF verdict IS NOT NULL THEN
                RETURN NEXT;
            END IF;
            -- That result still needs its place in the worker.
            IF verdict = 'locked' THEN
                names := '{}';
            END IF;
        END LOOP;
    END IF;
    IF lines <> '{}' THEN
        PERFORM hookproof_inbox_advance(lines);
    END IF;

    IF names = '{}' THEN
        RETURN;
    ELSIF coalesce((SELECT revision FROM hookproof_inbox_consumers WHERE name = '.'), 0) <> known_revision THEN
        place := 0;
        verdict := 'stale';
        RETURN NEXT;
        RETURN;
    ELSIF gates IS NOT NULL THEN
        verdict := 'room';
        FOR gate IN SELECT * FROM hookproof_inbox_rooms(who, gates) LOOP
            SELECT gate.number, gate.room, gate.wait_ms INTO place, room, wait_ms;
            RETURN NEXT;
            rooms[place] := room;
            waits_ms[place] := wait_ms;
            FOREACH place IN ARRAY gate.shares LOOP
                shares[place] := least(shares[place], room);
                room := room - shares[place];
            END LOOP;
        END LOOP;
    END IF;

    IF grain = 'tenant' THEN
        SELECT array_agg(job.ctid) INTO jobs
        FROM unnest(names, shares, floors_ms) AS share (name, size, floor_ms), LATERAL (
            SELECT ctid FROM hookproof_inbox_jobs
            WHERE state = 'pending' AND consumer = who AND queue = share.name
                AND due_at BETWEEN timestamptz 'epoch' + floor_ms * interval '1 ms' AND now()
            ORDER BY due_at LIMIT size FOR UPDATE SKIP LOCKED
        ) AS job;
    ELSIF grain = 'type' THEN
        SELECT array_agg(job.ctid) INTO jobs
        FROM unnest(names, shares, floors_ms) AS share (name, size, floor_ms), LATERAL (
            SELECT ctid FROM hookproof_inbox_jobs
            WHERE state = 'pending' AND consumer = who AND typed_queue = share.name
                AND due_at BETWEEN timestamptz 'epoch' + floor_ms * interval '1 ms' AND now()
            ORDER BY due_at LIMIT size FOR UPDATE SKIP LOCKED
        ) AS job;
    ELSE
        -- The workers of two consumers can share a process, so only one suspect runs at a time.
        PERFORM pg_advisory_xact_lock(x'686f6f6d'::integer, 1) WHERE grain = 'suspect';
        SELECT array_agg(job.ctid) INTO jobs
        FROM unnest(names, shares) AS share (name, size), LATERAL (
            SELECT ctid FROM hookproof_inbox_jobs
            WHERE event = share.name AND consumer = who AND CASE grain
                WHEN 'suspect' THEN state = 'suspect' AND NOT EXISTS (
                    SELECT FROM hookproof_inbox_jobs WHERE owner IS NOT NULL AND alone AND held_until > now()
                )
                ELSE state = 'pending' AND due_at <= now() END
            LIMIT size FOR UPDATE SKIP LOCKED
        ) AS job;
    END IF;
    IF gates IS NOT NULL THEN
        PERFORM hookproof_inbox_charge(
            who, gates, ARRAY (SELECT queue FROM hookproof_inbox_jobs WHERE ctid = ANY (jobs)), rooms, waits_ms
        );
    END IF;

    RETURN QUERY
    WITH job AS (
        UPDATE hookproof_inbox_jobs SET state = 'running', owner = pickup + event, attempts = attempts + 1,
            alone = grain = 'suspect', started_at = now(), held_until = clock_timestamp() + lease_ms * interval '1 ms'
        WHERE ctid = ANY (jobs)
        RETURNING event, queue, typed_queue, due_at, queued_at, attempts, lapses, alone, postponed_ms, order_key,
            retention_ms
    )
    SELECT NULL::integer, NULL::text, NULL::bigint, NULL::bigint,
        CASE grain WHEN 'tenant' THEN queue WHEN 'type' THEN typed_queue ELSE job.event END,
        queue, due_at, queued_at, now(), attempts, lapses, alone, postponed_ms, order_key,
        id, received_at, key, sender, scope, tenant, event_id, event_type, full_type,
        retention_ms, data_key, request, body
    FROM job
    CROSS JOIN LATERAL (SELECT * FROM hookproof_inbox WHERE id = job.event OFFSET 0) AS event
    LEFT JOIN LATERAL (
        SELECT data_key, request, body FROM hookproof_inbox_bodies WHERE event = job.event OFFSET 0
    ) AS stored ON true;
END $$;
