-- The first and the last id from $1 on that were accepted from $2 until $3. `OFFSET 0` keeps the
-- planner from walking through all ids to find them.
SELECT min(id), max(id) FROM (
    SELECT id FROM hookproof_inbox
    WHERE received_at >= to_timestamp(0) + $2 * interval '1 ms' AND received_at < to_timestamp(0) + $3 * interval '1 ms'
    OFFSET 0
) AS accepted WHERE id >= $1
