SELECT id, received_at, key, sender, scope, tenant, event_id, event_type, full_type, retention_ms, data_key, request, body
FROM hookproof_inbox JOIN hookproof_inbox_bodies ON event = id
WHERE id = $1 AND (SELECT has_body FROM hookproof_inbox_has_body(id))
