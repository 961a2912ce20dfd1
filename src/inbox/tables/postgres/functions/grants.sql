-- The functions run with their caller's rights, so the grants on the tables decide who can use them.
GRANT EXECUTE ON FUNCTION hookproof_inbox_queue, hookproof_inbox_typed_queue, hookproof_inbox_begin,
    hookproof_inbox_entries, hookproof_inbox_state, hookproof_inbox_has_body, hookproof_inbox_finish,
    hookproof_inbox_takers, hookproof_inbox_offers, hookproof_inbox_hold_takers, hookproof_inbox_revise,
    hookproof_inbox_set_consumer, hookproof_inbox_lock_lines, hookproof_inbox_lines_of, hookproof_inbox_advance,
    hookproof_inbox_in_store, hookproof_inbox_fan_out, hookproof_inbox_accept,
    hookproof_inbox_known, hookproof_inbox_revive,
    hookproof_inbox_set_rule, hookproof_inbox_gates_of, hookproof_inbox_rooms, hookproof_inbox_charge,
    hookproof_inbox_heads, hookproof_inbox_record, hookproof_inbox_exchange, hookproof_inbox_requeue,
    hookproof_inbox_change, hookproof_inbox_sweep, hookproof_inbox_check_key, hookproof_inbox_set_keyring,
    hookproof_inbox_set_errors, hookproof_inbox_keep_refused
TO PUBLIC;
