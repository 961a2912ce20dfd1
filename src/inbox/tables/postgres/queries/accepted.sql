-- The places, from 1, of those event ids in $1 that are known. $2 has their hashes, and $6 those of their
-- usual keys. A row that has only hashes cannot tell one scope or tenant from another in any other way.
SELECT place FROM unnest($1::text[], $2::bigint[], $6::bigint[]) WITH ORDINALITY AS asked (name, hash, usual_key, place)
WHERE (
    SELECT true FROM (
        SELECT * FROM hookproof_inbox WHERE id_hash = hash
        UNION ALL SELECT * FROM hookproof_inbox
        WHERE key IS NOT NULL AND event_id = name AND hashtextextended(event_id, 0) = hashtextextended(name, 0)
    ) AS event
    WHERE key_hash = usual_key OR (forget_at IS NOT NULL OR event_id = name AND sender = coalesce($3::text, sender))
        AND ($4::text IS NULL OR scope = $4) AND ($5::text IS NULL OR tenant = $5)
    LIMIT 1
)
