-- Of the consumer ?4's pending jobs for the newest ?2 events, the first in each queue.
SELECT name, queue, first_due, ?3, id, received_at, key, sender, scope, tenant, event_id, event_type, full_type
FROM (
    SELECT {name} AS name, queue, min(due_at) AS first_due, event FROM hookproof_inbox_jobs
    WHERE event > (SELECT max(id) FROM hookproof_inbox) - ?2 AND +state = 'pending' AND +consumer = ?4
    GROUP BY +{name}
) CROSS JOIN hookproof_inbox ON id = event
