SELECT state, owner, due_at, now(), queued_at, attempts, lapses, alone, order_key,
    id, received_at, key, sender, scope, tenant, event_id, event_type, full_type
FROM hookproof_inbox_jobs AS job, LATERAL (SELECT * FROM hookproof_inbox WHERE id = job.event OFFSET 0) AS event
WHERE state IN ('suspect', 'running', 'committed', 'erased')
