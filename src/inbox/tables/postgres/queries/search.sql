-- The server plans this for its parameters, so a condition whose parameter is NULL costs nothing.
SELECT id, received_at, key, sender, scope, tenant, event_id, event_type, full_type,
    coalesce(job.state, CASE WHEN unrouted THEN 'unrouted' ELSE 'done' END) AS state,
    coalesce(job.attempts, result.attempts) AS attempts, last_error, due_at,
    job.event IS NOT NULL OR (body_until > now()) IS TRUE AS has_body,
    coalesce(job.history, result.history) AS history, result.started_at
FROM hookproof_inbox
LEFT JOIN hookproof_inbox_jobs AS job ON job.event = id AND job.event BETWEEN $1 AND $2
LEFT JOIN hookproof_inbox_results AS result ON result.event = id AND result.event BETWEEN $1 AND $2
WHERE id BETWEEN $1 AND $2 AND sender IS NOT NULL
    AND ($4::text IS NULL OR sender = $4)
    AND ($5::text IS NULL OR scope = $5)
    AND ($6::text IS NULL OR tenant = $6 AND hashtextextended(tenant, 0) = hashtextextended($6, 0))
    -- The array is planned apart, so neither the range nor the order of the ids draws it to the primary key.
    AND ($7::text IS NULL OR id = ANY (ARRAY(
        SELECT id FROM hookproof_inbox WHERE event_id = $7
            AND (id_hash = $8::bigint OR key IS NOT NULL AND hashtextextended(event_id, 0) = hashtextextended($7, 0))
    )))
    AND ($9::text IS NULL OR coalesce(event_type, '') ~ $9 OR full_type ~ $9)
    AND ($10::bigint IS NULL OR received_at >= to_timestamp(0) + $10::bigint * interval '1 ms')
    AND ($11::bigint IS NULL OR received_at < to_timestamp(0) + $11::bigint * interval '1 ms')
    AND CASE $12::text
        WHEN 'pending' THEN job.state IN ('pending', 'waiting', 'suspect')
        WHEN 'running' THEN job.state = 'running' AND job.owner BETWEEN -9223372036854775807 AND 9223372036854775807
        WHEN 'dead' THEN job.state = 'dead'
        WHEN 'unrouted' THEN unrouted
        WHEN 'done' THEN NOT unrouted OR job.state = 'committed'
        ELSE true END
    AND ($13 = 0 OR job.state = 'dead' OR body_until > now())
ORDER BY id LIMIT $3
