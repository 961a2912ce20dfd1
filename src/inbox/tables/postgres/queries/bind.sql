-- Batched. A store keeps the digest of a signature's body as the owner of its key.
INSERT INTO hookproof_inbox_signatures AS bound (key, body_digest, expires_at)
SELECT call.c1, coalesce((SELECT owner FROM hookproof_inbox_in_store(call.c4, ARRAY[call.c1])), call.c2),
    now() + call.c3 * interval '1 ms'
FROM {calls}
ON CONFLICT (key) DO UPDATE SET
    body_digest = CASE WHEN bound.expires_at <= now() THEN excluded.body_digest ELSE bound.body_digest END,
    expires_at = greatest(bound.expires_at, excluded.expires_at)
RETURNING key, body_digest
