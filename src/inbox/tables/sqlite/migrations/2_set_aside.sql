DROP INDEX IF EXISTS hookproof_inbox_bodies;
ALTER TABLE hookproof_inbox RENAME TO hookproof_inbox_old;
