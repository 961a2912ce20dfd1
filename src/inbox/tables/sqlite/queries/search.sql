-- The candidates are ids in their order, from the index that suits the filter best.
SELECT id, received_at, key, sender, scope, tenant, event_id, event_type, full_type,
    coalesce(job.state, CASE WHEN unrouted THEN 'unrouted' ELSE 'done' END) AS state,
    coalesce(job.attempts, result.attempts) AS attempts, last_error, due_at,
    job.event IS NOT NULL OR (body_until > ?14) IS TRUE AS has_body,
    coalesce(job.history, result.history) AS history, started_at
FROM ({candidates}) CROSS JOIN hookproof_inbox ON id = candidate
LEFT JOIN hookproof_inbox_jobs AS job ON job.event = id
LEFT JOIN hookproof_inbox_results AS result ON result.event = id
WHERE candidate BETWEEN ?1 AND ?2 AND sender IS NOT NULL
    AND (?4 IS NULL OR sender = ?4)
    AND (?5 IS NULL OR scope = ?5)
    AND (?6 IS NULL OR tenant = ?6)
    AND (?7 IS NULL OR event_id = ?7)
    AND (?9 IS NULL OR hookproof_matches(?9, coalesce(event_type, '')) OR hookproof_matches(?9, full_type))
    AND (?10 IS NULL OR received_at >= ?10)
    AND (?11 IS NULL OR received_at < ?11)
    AND CASE ?12
        WHEN 'pending' THEN job.state IN ('pending', 'waiting', 'suspect')
        WHEN 'running' THEN job.state = 'running'
        WHEN 'dead' THEN job.state = 'dead'
        WHEN 'unrouted' THEN unrouted
        WHEN 'done' THEN NOT unrouted
        ELSE true END
    AND (NOT ?13 OR job.state = 'dead' OR body_until > ?14)
ORDER BY candidate LIMIT ?3
