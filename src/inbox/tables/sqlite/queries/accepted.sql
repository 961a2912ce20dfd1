-- Whether an event with the id ?1 is known. ?2 is that id's hash, and ?6 that of its usual key. A row that
-- has only hashes cannot tell one scope or tenant from another in any other way.
SELECT 1 FROM hookproof_inbox
WHERE id IN (
    SELECT id FROM hookproof_inbox WHERE id_hash = ?2
    UNION ALL SELECT id FROM hookproof_inbox WHERE event_id = ?1 AND key IS NOT NULL
) AND (key_hash = ?6 OR (forget_at IS NOT NULL OR event_id = ?1 AND sender = coalesce(?3, sender))
    AND (?4 IS NULL OR scope = ?4) AND (?5 IS NULL OR +tenant = ?5))
LIMIT 1
