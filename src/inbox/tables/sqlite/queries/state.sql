-- The state of the event ?1 as a whole at the time ?2, which says what a redelivery does.
SELECT CASE
    WHEN jobs = 0 AND coalesce(expires_at, forget_at) <= ?2 THEN 'expired'
    WHEN forget_at IS NOT NULL THEN CASE WHEN is_split THEN 'split' ELSE 'erased' END
    WHEN is_dead THEN 'dead'
    WHEN is_unrouted THEN 'unrouted'
    WHEN jobs > 0 THEN 'pending'
    ELSE 'done' END
FROM hookproof_inbox,
    (SELECT count(*) AS jobs, max(state = 'dead') AS is_dead FROM hookproof_inbox_jobs WHERE event = ?1),
    (SELECT max(skipped = 'unrouted') AS is_unrouted, max(expires_at) AS expires_at FROM hookproof_inbox_results WHERE event = ?1)
WHERE id = ?1
