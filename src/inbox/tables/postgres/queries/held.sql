-- Without statistics, the planner takes `IS NOT NULL` to match nearly all rows, and a range few.
SELECT consumer, state, owner, held_until, queue, queued_at, now(), attempts, lapses, alone, postponed_ms, order_key,
    id, received_at, key, sender, scope, tenant, event_id, event_type, full_type
FROM (
    SELECT * FROM hookproof_inbox_jobs WHERE owner BETWEEN -9223372036854775807 AND 9223372036854775807
    UNION ALL SELECT * FROM hookproof_inbox_jobs WHERE state = 'suspect'
) AS job, LATERAL (SELECT * FROM hookproof_inbox WHERE id = job.event OFFSET 0) AS event
