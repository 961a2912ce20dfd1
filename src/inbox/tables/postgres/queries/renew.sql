-- $1: the events. $2: their owners. $3: the lease in milliseconds.
UPDATE hookproof_inbox_jobs SET due_at = greatest(due_at, clock_timestamp() + $3 * interval '1 ms')
WHERE event = ANY (ARRAY (
    SELECT (
        SELECT event FROM hookproof_inbox_jobs WHERE event = held.event AND owner = held.owner
        FOR UPDATE SKIP LOCKED
    )
    FROM unnest($1, $2) AS held (event, owner)
))
RETURNING event, owner, {durable}
