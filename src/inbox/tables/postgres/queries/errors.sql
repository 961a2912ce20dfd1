-- The error texts of the first $3 entries from $1 to $2 that have any, and of the last one's other consumers.
WITH entry AS NOT MATERIALIZED (
    SELECT event, consumer, last_error, history FROM hookproof_inbox_jobs WHERE coalesce(last_error, history) IS NOT NULL
    UNION ALL SELECT event, consumer, NULL, history FROM hookproof_inbox_results WHERE history IS NOT NULL
)
SELECT id, received_at, key, sender, scope, tenant, event_id, event_type, full_type, consumer, last_error, history
FROM entry JOIN hookproof_inbox ON id = event
WHERE event BETWEEN $1 AND coalesce((SELECT event FROM entry WHERE event BETWEEN $1 AND $2 ORDER BY event LIMIT 1 OFFSET $3), $2)
ORDER BY id
