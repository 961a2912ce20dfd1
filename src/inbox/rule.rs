//! Pauses and limits, as the tables hold them. Their names are stored data.

use std::sync::Arc;

use serde_json::json;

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
        hash(&json!([kind, consumer, sender, scope, tenant]).to_string())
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

    /// `None` for a pause.
    pub(super) fn of(rule: &Rule) -> Option<Self> {
        Some(Self { name: rule.name(), filter: rule.filter.clone(), limit: rule.limit? })
    }

    /// The gate of this limit that the events of `tenant` pass.
    pub(super) fn for_tenant(self: &Arc<Self>, tenant: Option<&str>) -> Arc<Self> {
        if !self.limit.each_tenant {
            return self.clone();
        }
        let (name, mut filter) =
            (hash(&format!("{} {}", self.name, json!(tenant))), self.filter.clone());
        filter.tenant = tenant.map(str::to_owned);
        Arc::new(Self { name, filter, limit: self.limit })
    }

    /// The most jobs that it can let through in one pickup.
    pub(super) fn width(&self) -> usize {
        let burst = self.limit.per_second.map(|rate| rate / (1000 / Self::LEEWAY_MS) + 1);
        burst.into_iter().chain(self.limit.concurrency).min().unwrap_or(u32::MAX) as usize
    }
}
