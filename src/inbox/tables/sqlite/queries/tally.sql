-- ?1 is the time. ?2 is false to skip the count of the done events, which are by far the most.
SELECT ?1,
    count(*) FILTER (WHERE state IN ('pending', 'waiting', 'suspect')),
    count(*) FILTER (WHERE state IN ('pending', 'waiting', 'suspect') AND attempts > 0),
    count(*) FILTER (WHERE state = 'running'),
    count(*) FILTER (WHERE state = 'dead'),
    CASE WHEN ?2 THEN (SELECT count(*) FROM hookproof_inbox_results WHERE NOT unrouted) ELSE 0 END,
    (SELECT count(*) FROM hookproof_inbox_results WHERE unrouted),
    count(*) FILTER (WHERE state <> 'dead' AND next_at <= ?1),
    min(next_at) FILTER (WHERE state <> 'dead' AND next_at <= ?1),
    min(queued_at) FILTER (WHERE state <> 'dead')
FROM (
    SELECT *, CASE state WHEN 'running' THEN held_until ELSE due_at END AS next_at
    FROM hookproof_inbox_jobs WHERE state <> 'erased'
) AS job
