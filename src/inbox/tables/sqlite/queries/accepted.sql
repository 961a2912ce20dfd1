-- Whether an event with the id ?1 is known. Of an erased event only that id's hash ?2 is left, which
-- cannot tell one scope or tenant from another.
SELECT 1 FROM hookproof_inbox
WHERE id IN (
    SELECT id FROM hookproof_inbox WHERE id_hash = ?2
    UNION ALL SELECT id FROM hookproof_inbox WHERE event_id = ?1 AND key IS NOT NULL
) AND (forget_at IS NOT NULL OR event_id = ?1 AND sender = coalesce(?3, sender))
    AND (?4 IS NULL OR scope = ?4) AND (?5 IS NULL OR +tenant = ?5)
LIMIT 1
