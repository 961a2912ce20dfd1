-- Each body moves into the pages that those before it have left, so the file is written only once.
-- This comes last, because a long log slows every read.
CREATE TRIGGER hookproof_inbox_move BEFORE DELETE ON hookproof_inbox_body BEGIN
    INSERT OR ROLLBACK INTO hookproof_inbox_bodies (event, retention_ms, keep_ms, order_key, request, body)
    SELECT id, retention_ms, keep_ms, order_key, old.request, old.body
    FROM hookproof_inbox_old WHERE id = old.id AND (state <> 'done' OR body_until IS NOT NULL);
END;
DELETE FROM hookproof_inbox_body;

-- Earlier releases left deleted bodies in the file's free pages. This overwrites them.
CREATE TABLE hookproof_inbox_filler AS
WITH RECURSIVE chunk (pages_left, bytes) AS (
    SELECT freelist_count, 256 * page_size FROM pragma_freelist_count, pragma_page_size
    UNION ALL SELECT pages_left - 256, bytes FROM chunk WHERE pages_left > 256
)
SELECT zeroblob(bytes) FROM (SELECT * FROM chunk WHERE pages_left > 0);

DROP TABLE hookproof_inbox_filler;
DROP TABLE hookproof_inbox_body;
DROP TABLE hookproof_inbox_old;
