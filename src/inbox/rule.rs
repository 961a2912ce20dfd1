//! Pauses and limits, as the tables hold them. Their names are stored data.

use super::event::hash;
use super::filter::Filter;
use super::limit::Limit;

/// Its filter has no more than a consumer, a sender, a scope and a tenant, so it selects whole queues.
#[derive(Clone)]
pub(super) struct Rule {
    pub(super) filter: Filter,
    /// `None` for a pause.
    pub(super) limit: Option<Limit>,
}

impl Rule {
    /// A filter can have a pause, a limit, and a limit for each tenant.
    pub(super) fn name(&self) -> i64 {
        let Filter { consumer, sender, scope, tenant, .. } = &self.filter;
        let kind = self.limit.map(|limit| limit.each_tenant);
        hash(&serde_json::json!([kind, consumer, sender, scope, tenant]).to_string())
    }
}

/// One allowance of a limit: its only one, or one tenant's.
pub(super) struct Gate {
    pub(super) name: i64,
    /// The rule's, with that tenant.
    pub(super) filter: Filter,
    pub(super) limit: Limit,
}

impl Gate {
    /// Starts that were not used stay on offer for this long, which makes up for a worker that asks late.
    pub(super) const LEEWAY_MS: u32 = 100;

    /// The gate of the limit on `filter` that the events of `tenant` pass.
    pub(super) fn new(filter: &Filter, limit: Limit, tenant: Option<&str>) -> Self {
        let rule = Rule { filter: filter.clone(), limit: Some(limit) };
        let (mut name, mut filter) = (rule.name(), rule.filter);
        if limit.each_tenant {
            name = hash(&serde_json::json!([name, tenant]).to_string());
            filter.tenant = tenant.map(str::to_owned);
        }
        Self { name, filter, limit }
    }

    /// The most jobs that it can let through in one pickup.
    pub(super) fn width(&self) -> usize {
        let burst = self.limit.per_second.map(|rate| rate / (1000 / Self::LEEWAY_MS) + 1);
        burst.into_iter().chain(self.limit.concurrency).min().unwrap_or(u32::MAX) as usize
    }
}
