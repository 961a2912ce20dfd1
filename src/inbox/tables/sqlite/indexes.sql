CREATE UNIQUE INDEX hookproof_inbox_keys ON hookproof_inbox (id_hash, key_hash);
CREATE INDEX hookproof_inbox_event_ids ON hookproof_inbox (event_id) WHERE key IS NOT NULL AND event_id IS NOT NULL;
CREATE INDEX hookproof_inbox_tenants ON hookproof_inbox (tenant) WHERE tenant IS NOT NULL;
CREATE INDEX hookproof_inbox_times ON hookproof_inbox (received_at);
CREATE INDEX hookproof_inbox_erased ON hookproof_inbox (forget_at) WHERE forget_at IS NOT NULL;

CREATE INDEX hookproof_inbox_bodies_objects ON hookproof_inbox_bodies (order_key) WHERE version IS NOT NULL;

CREATE INDEX hookproof_inbox_jobs_queues ON hookproof_inbox_jobs (consumer, queue, due_at) WHERE state = 'pending';
CREATE INDEX hookproof_inbox_jobs_typed_queues ON hookproof_inbox_jobs (consumer, typed_queue, due_at) WHERE state = 'pending';
CREATE INDEX hookproof_inbox_jobs_states ON hookproof_inbox_jobs (state) WHERE state <> 'pending' AND state <> 'waiting';
CREATE UNIQUE INDEX hookproof_inbox_jobs_line_fronts ON hookproof_inbox_jobs (order_key) WHERE order_key IS NOT NULL AND state <> 'waiting' AND state <> 'dead';
CREATE INDEX hookproof_inbox_jobs_lines ON hookproof_inbox_jobs (order_key, arrival) WHERE state = 'waiting' AND NOT postponed;
CREATE INDEX hookproof_inbox_jobs_postponed ON hookproof_inbox_jobs (order_key, due_at) WHERE state = 'waiting' AND postponed;
CREATE INDEX hookproof_inbox_jobs_versions ON hookproof_inbox_jobs (order_key, version) WHERE version IS NOT NULL AND state <> 'dead';

CREATE INDEX hookproof_inbox_results_expiry ON hookproof_inbox_results (expires_at);
CREATE INDEX hookproof_inbox_results_kept ON hookproof_inbox_results (body_until) WHERE body_until IS NOT NULL;
CREATE INDEX hookproof_inbox_results_skipped ON hookproof_inbox_results (skipped) WHERE skipped IS NOT NULL;

CREATE INDEX hookproof_inbox_signatures_expiry ON hookproof_inbox_signatures (expires_at);
CREATE INDEX hookproof_inbox_versions_expiry ON hookproof_inbox_versions (expires_at);

CREATE INDEX hookproof_inbox_origins_expiry ON hookproof_inbox_origins (expires_at);
CREATE INDEX hookproof_inbox_refused_origins ON hookproof_inbox_refused (origin, id, size);
CREATE INDEX hookproof_inbox_refused_expiry ON hookproof_inbox_refused (expires_at);
