-- $1 is 0 to skip the count of the done events, which are by far the most.
SELECT now(),
    count(*) FILTER (WHERE state IN ('pending', 'waiting', 'suspect')),
    count(*) FILTER (WHERE state IN ('pending', 'waiting', 'suspect') AND attempts > 0),
    count(*) FILTER (WHERE state = 'running'),
    count(*) FILTER (WHERE state = 'dead'),
    count(*) FILTER (WHERE state = 'committed') + (SELECT count(*) FROM hookproof_inbox_results WHERE $1 = 1 AND NOT unrouted),
    (SELECT count(*) FROM hookproof_inbox_results WHERE unrouted),
    count(*) FILTER (WHERE state NOT IN ('dead', 'committed') AND next_at <= now()),
    min(next_at) FILTER (WHERE state NOT IN ('dead', 'committed') AND next_at <= now()),
    min(queued_at) FILTER (WHERE state NOT IN ('dead', 'committed'))
FROM (
    SELECT *, CASE state WHEN 'running' THEN held_until ELSE due_at END AS next_at
    FROM hookproof_inbox_jobs WHERE state <> 'erased'
) AS job
