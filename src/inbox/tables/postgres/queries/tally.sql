-- $1 is 0 to skip the counts of done and superseded entries, which are by far the most.
-- $2 is a consumer, or NULL for all.
WITH result AS NOT MATERIALIZED (SELECT * FROM hookproof_inbox_results WHERE $2::text IS NULL OR consumer = $2)
SELECT now(),
    count(*) FILTER (WHERE state IN ('pending', 'waiting', 'suspect')),
    count(*) FILTER (WHERE state IN ('pending', 'waiting', 'suspect') AND attempts > 0),
    count(*) FILTER (WHERE state = 'running'),
    count(*) FILTER (WHERE state = 'dead'),
    count(*) FILTER (WHERE state = 'committed') + (SELECT count(*) FROM result WHERE $1 = 1 AND skipped IS NULL),
    (SELECT count(*) FROM result WHERE skipped = 'unrouted'),
    (SELECT count(*) FROM result WHERE $1 = 1 AND skipped = 'superseded'),
    count(*) FILTER (WHERE state NOT IN ('dead', 'committed') AND next_at <= now()),
    min(next_at) FILTER (WHERE state NOT IN ('dead', 'committed') AND next_at <= now()),
    min(queued_at) FILTER (WHERE state NOT IN ('dead', 'committed'))
FROM (
    SELECT *, CASE state WHEN 'running' THEN held_until ELSE due_at END AS next_at
    FROM hookproof_inbox_jobs WHERE state <> 'erased' AND ($2::text IS NULL OR consumer = $2)
) AS job
