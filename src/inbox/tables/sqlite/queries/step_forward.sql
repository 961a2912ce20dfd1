-- Gives the line ?1 a front if it has none. Jobs go by arrival, and a postponed one goes behind those
-- that were queued before it is due.
UPDATE hookproof_inbox_jobs SET state = 'pending' WHERE (event, consumer) = (
    SELECT event, consumer FROM (
        SELECT * FROM (
            SELECT event, consumer, queued_at AS turn, postponed FROM hookproof_inbox_jobs
            WHERE order_key = ?1 AND state = 'waiting' AND NOT postponed ORDER BY arrival LIMIT 1
        ) UNION ALL SELECT * FROM (
            SELECT event, consumer, due_at, postponed FROM hookproof_inbox_jobs
            WHERE order_key = ?1 AND state = 'waiting' AND postponed ORDER BY due_at LIMIT 1
        )
    ) ORDER BY turn, postponed LIMIT 1
) AND NOT EXISTS (SELECT 1 FROM hookproof_inbox_jobs WHERE order_key = ?1 AND state <> 'waiting' AND state <> 'dead')
