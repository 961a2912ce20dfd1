-- Version 2 had these columns too. Its indexes are not needed on the way to version 3.
ALTER TABLE hookproof_inbox ADD COLUMN order_key TEXT;
ALTER TABLE hookproof_inbox ADD COLUMN arrival INTEGER;
ALTER TABLE hookproof_inbox ADD COLUMN place INTEGER;
ALTER TABLE hookproof_inbox ADD COLUMN queued_at INTEGER;
ALTER TABLE hookproof_inbox ADD COLUMN keep_ms INTEGER NOT NULL DEFAULT 0;
ALTER TABLE hookproof_inbox ADD COLUMN body_until INTEGER;
ALTER TABLE hookproof_inbox ADD COLUMN history TEXT;
ALTER TABLE hookproof_inbox ADD COLUMN retry_key TEXT;
