-- Version 2 had these columns too. Its indexes are not needed on the way to version 3.
ALTER TABLE hookproof_inbox
    ADD COLUMN IF NOT EXISTS order_key text COLLATE "C",
    ADD COLUMN IF NOT EXISTS arrival bigint,
    ADD COLUMN IF NOT EXISTS place bigint,
    ADD COLUMN IF NOT EXISTS queued_at timestamptz,
    ADD COLUMN IF NOT EXISTS keep_ms bigint NOT NULL DEFAULT 0,
    ADD COLUMN IF NOT EXISTS body_until timestamptz,
    ADD COLUMN IF NOT EXISTS history text,
    ADD COLUMN IF NOT EXISTS retry_key text COLLATE "C";
