-- The first pending job of up to ?2 queues of the consumer ?4, from the queue ?1 on.
WITH RECURSIVE head (event) AS (
    SELECT (
        SELECT event FROM hookproof_inbox_jobs WHERE state = 'pending' AND {is_own} AND {name} >= ?1
        ORDER BY {order} LIMIT 1
    )
    UNION ALL
    SELECT (
        SELECT event FROM hookproof_inbox_jobs
        WHERE state = 'pending' AND {is_own}
            AND {name} > (SELECT {name} FROM hookproof_inbox_jobs WHERE event = head.event AND consumer = ?4)
        ORDER BY {order} LIMIT 1
    ) FROM head WHERE event IS NOT NULL
    LIMIT ?2
)
SELECT job.{name}, queue, due_at, ?3, id, received_at, key, sender, scope, tenant, event_id, event_type, full_type
FROM head CROSS JOIN hookproof_inbox_jobs AS job ON job.event = head.event AND consumer = ?4
CROSS JOIN hookproof_inbox ON id = head.event
