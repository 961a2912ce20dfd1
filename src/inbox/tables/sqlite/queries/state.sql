-- The state of the event ?1 at the time ?2 is its job's, or else its result's.
SELECT coalesce(
    (SELECT state FROM hookproof_inbox_jobs WHERE event = id),
    (SELECT CASE WHEN expires_at <= ?2 THEN 'expired' WHEN unrouted THEN 'unrouted' ELSE 'done' END
        FROM hookproof_inbox_results WHERE event = id),
    CASE WHEN forget_at <= ?2 THEN 'expired' ELSE 'erased' END
) FROM hookproof_inbox WHERE id = ?1
