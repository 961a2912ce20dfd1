SELECT id, received_at, key, sender, scope, tenant, event_id, event_type, full_type, retention_ms, request, body
FROM hookproof_inbox JOIN hookproof_inbox_bodies ON event = id
WHERE id = $1 AND NOT EXISTS (SELECT FROM hookproof_inbox_results WHERE event = id AND body_until <= now())
