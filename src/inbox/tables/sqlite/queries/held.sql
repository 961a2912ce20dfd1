SELECT consumer, state, owner, held_until, queue, queued_at, ?1, attempts, lapses, alone, postponed_ms, order_key,
    id, received_at, key, sender, scope, tenant, event_id, event_type, full_type
FROM hookproof_inbox_jobs INDEXED BY hookproof_inbox_jobs_states CROSS JOIN hookproof_inbox ON id = event
WHERE state <> 'pending' AND state <> 'waiting' AND state IN ('running', 'erased', CASE WHEN ?2 THEN 'suspect' END)
