ALTER TABLE hookproof_inbox ADD PRIMARY KEY (id);
CREATE UNIQUE INDEX "hookproof_inbox_keys" ON hookproof_inbox (id_hash, key_hash);
CREATE INDEX "hookproof_inbox_event_ids" ON hookproof_inbox (hashtextextended(event_id, 0))
    WHERE key IS NOT NULL AND event_id IS NOT NULL;
CREATE INDEX "hookproof_inbox_tenants" ON hookproof_inbox (hashtextextended(tenant, 0), id)
    WHERE tenant IS NOT NULL;
CREATE INDEX "hookproof_inbox_times" ON hookproof_inbox (received_at);
CREATE INDEX "hookproof_inbox_erased" ON hookproof_inbox (forget_at) WHERE forget_at IS NOT NULL;

ALTER TABLE hookproof_inbox_bodies ADD PRIMARY KEY (event);
CREATE INDEX "hookproof_inbox_objects" ON hookproof_inbox_bodies (order_key) WHERE version IS NOT NULL;

ALTER TABLE hookproof_inbox_jobs ADD PRIMARY KEY (event, consumer) WITH (fillfactor = 50);
CREATE INDEX "hookproof_inbox_queues" ON hookproof_inbox_jobs (consumer, queue, due_at) WHERE state = 'pending';
CREATE INDEX "hookproof_inbox_typed_queues" ON hookproof_inbox_jobs (consumer, typed_queue, due_at)
    WHERE state = 'pending';
CREATE INDEX "hookproof_inbox_leases" ON hookproof_inbox_jobs (owner) WHERE owner IS NOT NULL;
CREATE INDEX "hookproof_inbox_troubled" ON hookproof_inbox_jobs (state, event) WHERE state IN ('suspect', 'dead');
CREATE UNIQUE INDEX "hookproof_inbox_line_fronts" ON hookproof_inbox_jobs (order_key)
    WHERE order_key IS NOT NULL AND state NOT IN ('waiting', 'dead');
CREATE INDEX "hookproof_inbox_lines" ON hookproof_inbox_jobs (order_key, arrival)
    WHERE state = 'waiting' AND NOT postponed;
CREATE INDEX "hookproof_inbox_postponed" ON hookproof_inbox_jobs (order_key, due_at)
    WHERE state = 'waiting' AND postponed;
CREATE INDEX "hookproof_inbox_versioned" ON hookproof_inbox_jobs (order_key, version)
    WHERE version IS NOT NULL AND state <> 'dead';

ALTER TABLE hookproof_inbox_results ADD PRIMARY KEY (event, consumer);
CREATE INDEX "hookproof_inbox_expiry" ON hookproof_inbox_results (expires_at);
CREATE INDEX "hookproof_inbox_kept" ON hookproof_inbox_results (body_until) WHERE body_until IS NOT NULL;
CREATE INDEX "hookproof_inbox_skipped" ON hookproof_inbox_results (skipped, event) WHERE skipped IS NOT NULL;

ALTER TABLE hookproof_inbox_signatures ADD PRIMARY KEY (key);
CREATE INDEX "hookproof_inbox_bound_until" ON hookproof_inbox_signatures (expires_at);

ALTER TABLE hookproof_inbox_versions ADD PRIMARY KEY (order_key);
CREATE INDEX "hookproof_inbox_latest_until" ON hookproof_inbox_versions (expires_at);

ALTER TABLE hookproof_inbox_consumers ADD PRIMARY KEY (name);
ALTER TABLE hookproof_inbox_rules ADD PRIMARY KEY (name);
ALTER TABLE hookproof_inbox_gates ADD PRIMARY KEY (name);
ALTER TABLE hookproof_inbox_keyring ADD PRIMARY KEY (id);

ALTER TABLE hookproof_inbox_origins ADD PRIMARY KEY (origin);
CREATE INDEX "hookproof_inbox_origins_until" ON hookproof_inbox_origins (expires_at);
ALTER TABLE hookproof_inbox_refused ADD PRIMARY KEY (id);
CREATE INDEX "hookproof_inbox_refused_from" ON hookproof_inbox_refused (origin, id) INCLUDE (size);
CREATE INDEX "hookproof_inbox_refused_until" ON hookproof_inbox_refused (expires_at);
