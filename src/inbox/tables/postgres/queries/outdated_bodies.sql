-- Up to $4 bodies from $1 to $2 that are not under the data key $3, until they hold $5 bytes.
SELECT id, received_at, key, sender, scope, tenant, event_id, event_type, full_type, retention_ms, data_key, request, body
FROM (
    SELECT *, sum(octet_length(body)) OVER (ORDER BY id) - octet_length(body) AS bytes_before FROM (
        SELECT * FROM hookproof_inbox_bodies JOIN hookproof_inbox ON id = event AND id BETWEEN $1 AND $2
        WHERE event BETWEEN $1 AND $2 AND data_key IS DISTINCT FROM $3 ORDER BY event LIMIT $4
    ) AS outdated
) AS page
WHERE bytes_before < $5 ORDER BY id
