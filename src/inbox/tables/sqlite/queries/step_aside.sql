-- The front of the line ?1 gives way to an earlier job, unless it has been tried and not postponed.
UPDATE hookproof_inbox_jobs AS front INDEXED BY hookproof_inbox_jobs_line_fronts SET state = 'waiting'
WHERE order_key = ?1 AND state <> 'waiting' AND state <> 'dead' AND +state = 'pending' AND (
    SELECT CASE WHEN front.postponed THEN queued_at <= front.due_at
        ELSE front.attempts = 0 AND arrival < front.arrival END
    FROM hookproof_inbox_jobs WHERE order_key = ?1 AND state = 'waiting' AND NOT postponed
    ORDER BY arrival LIMIT 1
)
