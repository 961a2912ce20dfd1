-- $1: the owners. $2: the lease in milliseconds.
UPDATE hookproof_inbox_jobs SET held_until = greatest(held_until, clock_timestamp() + $2 * interval '1 ms')
WHERE owner = ANY (ARRAY (SELECT owner FROM hookproof_inbox_jobs WHERE owner = ANY ($1) FOR UPDATE SKIP LOCKED))
RETURNING event, owner, {durable}
