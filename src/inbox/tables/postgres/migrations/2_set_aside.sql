-- From here until the commit, nobody else can use the table.
ALTER TABLE hookproof_inbox RENAME TO "hookproof_inbox_old";
DROP INDEX IF EXISTS hookproof_inbox_bodies;
EXECUTE format('ALTER SEQUENCE %s RENAME TO "hookproof_inbox_old_id_seq"', pg_get_serial_sequence('hookproof_inbox_old', 'id'));
