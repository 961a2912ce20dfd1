INSERT INTO hookproof_dedup SELECT call.c1, NULL, clock_timestamp() + call.c2 * interval '1 ms' FROM {calls}
ON CONFLICT (key) DO UPDATE SET owner = NULL, expires_at = excluded.expires_at
