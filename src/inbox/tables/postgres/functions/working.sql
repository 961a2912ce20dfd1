-- The first pending job of each queue, due or not. `grain` says what a queue is: the jobs of a
-- `tenant`, those of one `type` among them, or one `event`. It lists up to `size` queues from `start`
-- on, or if that is NULL, the queues of the newest `size` events.
CREATE FUNCTION hookproof_inbox_heads(grain text, start bigint, size bigint) RETURNS TABLE (
    name bigint, queue bigint, due_at timestamptz, read_at timestamptz,
    id bigint, received_at timestamptz, key text, sender text, scope text, tenant text,
    event_id text, event_type text, full_type text
) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    heads bigint[];
BEGIN
    PERFORM hookproof_inbox_begin();
    IF start IS NULL THEN
        heads := ARRAY (
            SELECT DISTINCT ON (CASE grain WHEN 'tenant' THEN queue WHEN 'type' THEN typed_queue ELSE event END) event
            FROM hookproof_inbox_jobs
            WHERE event > (SELECT max(id) FROM hookproof_inbox) - size AND (state = 'pending') IS TRUE
            ORDER BY CASE grain WHEN 'tenant' THEN queue WHEN 'type' THEN typed_queue ELSE event END, due_at
        );
    ELSIF grain = 'tenant' THEN
        heads := ARRAY (
            WITH RECURSIVE head AS (
                (SELECT queue, event FROM hookproof_inbox_jobs
                WHERE state = 'pending' AND queue >= start ORDER BY queue, due_at LIMIT 1)
                UNION ALL
                SELECT following.* FROM head, LATERAL (
                    SELECT queue, event FROM hookproof_inbox_jobs
                    WHERE state = 'pending' AND queue > head.queue ORDER BY queue, due_at LIMIT 1
                ) AS following
            ) SELECT event FROM head LIMIT size
        );
    ELSIF grain = 'type' THEN
        heads := ARRAY (
            WITH RECURSIVE head AS (
                (SELECT typed_queue, event FROM hookproof_inbox_jobs
                WHERE state = 'pending' AND typed_queue >= start ORDER BY typed_queue, due_at LIMIT 1)
                UNION ALL
                SELECT following.* FROM head, LATERAL (
                    SELECT typed_queue, event FROM hookproof_inbox_jobs
                    WHERE state = 'pending' AND typed_queue > head.typed_queue ORDER BY typed_queue, due_at LIMIT 1
                ) AS following
            ) SELECT event FROM head LIMIT size
        );
    ELSE
        heads := ARRAY (
            SELECT event FROM hookproof_inbox_jobs
            WHERE event >= start AND (state = 'pending') IS TRUE ORDER BY event LIMIT size
        );
    END IF;

    RETURN QUERY
    SELECT CASE grain WHEN 'tenant' THEN queue WHEN 'type' THEN typed_queue ELSE job.event END,
        queue, due_at, clock_timestamp(),
        id, received_at, key, sender, scope, tenant, event_id, event_type, full_type
    FROM unnest(heads) AS head,
        LATERAL (SELECT * FROM hookproof_inbox_jobs WHERE event = head OFFSET 0) AS job,
        LATERAL (SELECT * FROM hookproof_inbox WHERE id = head OFFSET 0) AS event;
END $$;

-- Records how attempts ended. It returns the place in the arrays of each result that did not simply
-- apply, with the reason: the job is `locked`, was `committed` by its handler, or is `gone`.
CREATE FUNCTION hookproof_inbox_record(
    events bigint[], owners bigint[], queued_ms bigint[], started_ms bigint[], order_keys text[],
    causes text[], states text[], delays_ms bigint[], errors text[], history_lines text[]
) RETURNS TABLE (place bigint, verdict text) LANGUAGE plpgsql AS $$
DECLARE
    lines text[] := array_remove(order_keys, NULL);
    finished bigint[] := '{}';
    without_route bigint[] := '{}';
    ended record;
BEGIN
    IF lines <> '{}' THEN
        PERFORM hookproof_inbox_lock_lines(lines);
    END IF;

    FOR ended IN
        SELECT result.*, coalesce(
            (SELECT CASE
                WHEN job.owner = result.owner AND (result.cause <> 'lapse' OR job.due_at <= now())
                    THEN job.state
                -- Work that has succeeded counts even if its lease was lost, but not for a later run.
                WHEN result.state = 'done' AND job.state NOT IN ('committed', 'erased')
                    AND job.queued_at = timestamptz 'epoch' + result.queued_ms * interval '1 ms' THEN 'running'
                ELSE 'gone' END
            FROM hookproof_inbox_jobs AS job WHERE job.event = result.event FOR UPDATE SKIP LOCKED),
            (SELECT 'locked' FROM hookproof_inbox_jobs WHERE event = result.event),
            'gone'
        ) AS job_state
        FROM unnest(events, owners, queued_ms, causes, states, delays_ms, errors, history_lines) WITH ORDINALITY
            AS result (event, owner, queued_ms, cause, state, delay_ms, error, history_line, place)
    LOOP
        IF ended.job_state <> 'running' THEN
            place := ended.place;
            verdict := CASE ended.job_state WHEN 'erased' THEN 'gone' ELSE ended.job_state END;
            RETURN NEXT;
            IF ended.job_state IN ('committed', 'erased') THEN
                finished := array_append(finished, ended.event);
            END IF;
        ELSIF ended.state IN ('done', 'unrouted') THEN
            finished := array_append(finished, ended.event);
            IF ended.state = 'unrouted' THEN
                without_route := array_append(without_route, ended.event);
            END IF;
        ELSE
            UPDATE hookproof_inbox_jobs SET state = ended.state, owner = NULL,
                due_at = coalesce(now() + ended.delay_ms * interval '1 ms', queued_at),
                attempts = attempts - (ended.cause IN ('postponement', 'hand-back'))::integer,
                lapses = lapses + (ended.cause = 'lapse')::integer,
                postponed = ended.cause = 'postponement',
                last_error = coalesce(ended.error, last_error),
                history = nullif(right(concat(history, ended.history_line), 6000), '')
            WHERE event = ended.event;
        END IF;
    END LOOP;

    -- An erased job has no body, and so gets no result.
    WITH job AS (
        DELETE FROM hookproof_inbox_jobs WHERE event = ANY (finished)
        RETURNING event, consumer, attempts, history, event = ANY (without_route) AS unrouted
    ), result AS (
        INSERT INTO hookproof_inbox_results
            (event, consumer, attempts, history, unrouted, started_at, expires_at, body_until)
        SELECT job.*, timestamptz 'epoch' + started_ms[array_position(events, job.event)] * interval '1 ms',
            now() + longest_ms * interval '1 ms',
            now() + CASE WHEN unrouted THEN longest_ms ELSE nullif(keep_ms, 0) END * interval '1 ms'
        FROM job, LATERAL (
            SELECT keep_ms, greatest(keep_ms, retention_ms) AS longest_ms
            FROM hookproof_inbox_bodies WHERE event = job.event OFFSET 0
        ) AS body
        RETURNING event, body_until
    )
    DELETE FROM hookproof_inbox_bodies
    WHERE event = ANY (ARRAY (SELECT event FROM result WHERE body_until IS NULL));

    IF lines <> '{}' THEN
        PERFORM hookproof_inbox_advance(lines);
    END IF;
END $$;

-- Records results, and in the same commit takes up to `shares` due jobs from the queues `names`.
-- Each queue is read from its floor on. A row is either a result's verdict or a job that was taken.
CREATE FUNCTION hookproof_inbox_exchange(
    events bigint[], owners bigint[], queued_ms bigint[], started_ms bigint[], order_keys text[],
    causes text[], states text[], delays_ms bigint[], errors text[], history_lines text[],
    new_owner bigint, lease_ms bigint, grain text, names bigint[], shares bigint[], floors_ms bigint[]
) RETURNS TABLE (
    place bigint, verdict text,
    name bigint, queue bigint, was_due timestamptz, queued_at timestamptz, taken_at timestamptz,
    attempts integer, lapses integer, order_key text,
    id bigint, received_at timestamptz, key text, sender text, scope text, tenant text,
    event_id text, event_type text, full_type text,
    retention_ms bigint, request text, body bytea
) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    taken bigint[];
    due_times timestamptz[];
BEGIN
    PERFORM hookproof_inbox_begin();
    IF events <> '{}' THEN
        FOR place, verdict IN SELECT * FROM hookproof_inbox_record(
            events, owners, queued_ms, started_ms, order_keys, causes, states, delays_ms, errors, history_lines
        ) LOOP
            RETURN NEXT;
            -- That result still needs its place in the worker.
            IF verdict = 'locked' THEN
                names := '{}';
            END IF;
        END LOOP;
    END IF;

    IF names = '{}' THEN
        RETURN;
    ELSIF grain = 'tenant' THEN
        SELECT array_agg(event), array_agg(due_at) INTO taken, due_times
        FROM unnest(names, shares, floors_ms) AS share (name, size, floor_ms), LATERAL (
            SELECT event, due_at FROM hookproof_inbox_jobs
            WHERE state = 'pending' AND queue = share.name
                AND due_at BETWEEN timestamptz 'epoch' + floor_ms * interval '1 ms' AND now()
            ORDER BY due_at LIMIT size FOR UPDATE SKIP LOCKED
        ) AS job;
    ELSIF grain = 'type' THEN
        SELECT array_agg(event), array_agg(due_at) INTO taken, due_times
        FROM unnest(names, shares, floors_ms) AS share (name, size, floor_ms), LATERAL (
            SELECT event, due_at FROM hookproof_inbox_jobs
            WHERE state = 'pending' AND typed_queue = share.name
                AND due_at BETWEEN timestamptz 'epoch' + floor_ms * interval '1 ms' AND now()
            ORDER BY due_at LIMIT size FOR UPDATE SKIP LOCKED
        ) AS job;
    ELSE
        SELECT array_agg(event), array_agg(due_at) INTO taken, due_times FROM (
            SELECT event, due_at FROM hookproof_inbox_jobs
            WHERE event = ANY (names)
                AND CASE grain WHEN 'suspect' THEN state = 'suspect' ELSE state = 'pending' AND due_at <= now() END
            FOR UPDATE SKIP LOCKED
        ) AS job;
    END IF;

    RETURN QUERY
    WITH job AS (
        UPDATE hookproof_inbox_jobs SET state = 'running', owner = new_owner, attempts = attempts + 1,
            alone = grain = 'suspect', due_at = clock_timestamp() + lease_ms * interval '1 ms'
        WHERE event = ANY (taken)
        RETURNING event, queue, typed_queue, queued_at, attempts, lapses, order_key
    )
    SELECT NULL::bigint, NULL::text,
        CASE grain WHEN 'tenant' THEN queue WHEN 'type' THEN typed_queue ELSE job.event END,
        queue, due_times[array_position(taken, job.event)], queued_at, now(), attempts, lapses, job.order_key,
        id, received_at, key, sender, scope, tenant, event_id, event_type, full_type,
        retention_ms, request, body
    FROM job
    CROSS JOIN LATERAL (SELECT * FROM hookproof_inbox WHERE id = job.event OFFSET 0) AS event
    LEFT JOIN LATERAL (SELECT * FROM hookproof_inbox_bodies WHERE event = job.event OFFSET 0) AS stored ON true;
END $$;
