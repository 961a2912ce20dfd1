-- Up to ?4 bodies from ?1 to ?2 that are not under the data key ?3, until they hold ?5 bytes.
SELECT id, received_at, key, sender, scope, tenant, event_id, event_type, full_type, retention_ms, data_key, request, body
FROM (
    SELECT event, sum(size) OVER (ORDER BY event) - size AS bytes_before FROM (
        SELECT event, length(body) AS size FROM hookproof_inbox_bodies CROSS JOIN hookproof_inbox ON id = event
        WHERE event BETWEEN ?1 AND ?2 AND data_key IS NOT ?3 ORDER BY event LIMIT ?4
    )
) CROSS JOIN hookproof_inbox_bodies USING (event) CROSS JOIN hookproof_inbox ON id = event
WHERE bytes_before < ?5 ORDER BY id
