-- ?1 is the time. ?2 is false to skip the counts of done and superseded entries, which are by far the
-- most. ?3 is a consumer, or NULL for all.
WITH result AS NOT MATERIALIZED (SELECT * FROM hookproof_inbox_results WHERE ?3 IS NULL OR consumer = ?3)
SELECT ?1,
    count(*) FILTER (WHERE state IN ('pending', 'waiting', 'suspect')),
    count(*) FILTER (WHERE state IN ('pending', 'waiting', 'suspect') AND attempts > 0),
    count(*) FILTER (WHERE state = 'running'),
    count(*) FILTER (WHERE state = 'dead'),
    CASE WHEN ?2 THEN (SELECT count(*) FROM result WHERE skipped IS NULL) ELSE 0 END,
    (SELECT count(*) FROM result WHERE skipped = 'unrouted'),
    CASE WHEN ?2 THEN (SELECT count(*) FROM result WHERE skipped = 'superseded') ELSE 0 END,
    count(*) FILTER (WHERE state <> 'dead' AND next_at <= ?1),
    min(next_at) FILTER (WHERE state <> 'dead' AND next_at <= ?1),
    min(queued_at) FILTER (WHERE state <> 'dead')
FROM (
    SELECT *, CASE state WHEN 'running' THEN held_until ELSE due_at END AS next_at
    FROM hookproof_inbox_jobs WHERE state <> 'erased' AND (?3 IS NULL OR consumer = ?3)
) AS job
