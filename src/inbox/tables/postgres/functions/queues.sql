-- The names of an event's two queues. No encoded text is a lone `%`.
CREATE FUNCTION hookproof_inbox_queue(sender text, scope text, tenant text) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$
    SELECT hashtextextended(sender, hashtextextended(scope, hashtextextended(coalesce(tenant, '%'), 0)))
$$;

CREATE FUNCTION hookproof_inbox_typed_queue(queue bigint, event_type text, full_type text) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$
    SELECT hashtextextended(coalesce(event_type, '%'), hashtextextended(coalesce(full_type, '%'), queue))
$$;
