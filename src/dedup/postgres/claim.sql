INSERT INTO hookproof_dedup AS held SELECT call.c1, call.c2, clock_timestamp() + call.c3 * interval '1 ms' FROM {calls}
ON CONFLICT (key) DO UPDATE SET
    owner = CASE WHEN held.expires_at <= now() THEN excluded.owner ELSE held.owner END,
    expires_at = CASE WHEN held.expires_at <= now() OR held.owner = excluded.owner
        THEN excluded.expires_at ELSE held.expires_at END
RETURNING key, owner, (extract(epoch FROM expires_at - clock_timestamp()) * 1000)::bigint
