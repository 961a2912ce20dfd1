-- The jobs in the line ?1 that are superseded by a higher version that is done, or is in their line.
SELECT event, consumer FROM hookproof_inbox_jobs INDEXED BY hookproof_inbox_jobs_versions
WHERE order_key = ?1 AND state <> 'dead' AND owner IS NULL AND version < (
    SELECT max(version) FROM (
        SELECT max(version) AS version FROM hookproof_inbox_jobs
        WHERE order_key = ?1 AND version IS NOT NULL AND state <> 'dead'
        UNION ALL SELECT version FROM hookproof_inbox_versions WHERE order_key = ?1
    )
)
