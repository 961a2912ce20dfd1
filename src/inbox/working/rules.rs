//! A worker's copy of the pauses and limits that concern its consumer.
//!
//! The worker leaves paused queues alone, and tells each pickup which gates its queues must pass. A
//! pickup takes nothing if this copy is out of date.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::sleep;

use crate::inbox::event::Event;
use crate::inbox::filter::Filter;
use crate::inbox::rule::{Gate, Rule};
use crate::inbox::tables::Tables;

const WATCH_PAUSE: Duration = Duration::from_millis(50);

pub(super) type Gates = Vec<Arc<Gate>>;

/// A rule's filter, with its gate unless it is a pause.
type Barrier = (Filter, Option<Arc<Gate>>);

#[derive(Default)]
pub(super) struct Rules {
    /// `None` until they have been read.
    pub(super) revision: Option<i64>,
    by_tenant: HashMap<String, Vec<Barrier>>,
    for_all_tenants: Vec<Barrier>,
}

impl Rules {
    pub(super) fn new(revision: i64, consumer: &str, all: Vec<Rule>) -> Self {
        let mut rules = Self { revision: Some(revision), ..Self::default() };
        for rule in all {
            let barrier = (rule.filter.clone(), Gate::of(&rule).map(Arc::new));
            match rule.filter.tenant {
                _ if rule.filter.consumer.as_ref().is_some_and(|name| name != consumer) => {}
                Some(tenant) => rules.by_tenant.entry(tenant).or_default().push(barrier),
                None => rules.for_all_tenants.push(barrier),
            }
        }
        rules
    }

    /// For a worker that can run nothing.
    pub(super) fn pausing_all(revision: i64) -> Self {
        Self::new(revision, "", vec![Rule { filter: Filter::new(), limit: None }])
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_tenant.is_empty() && self.for_all_tenants.is_empty()
    }

    /// The gates for the events of this sender, scope and tenant. `None` if they are paused.
    pub(super) fn gates(&self, sender: &str, scope: &str, tenant: Option<&str>) -> Option<Gates> {
        let own = tenant.and_then(|tenant| self.by_tenant.get(tenant)).into_iter().flatten();
        let rules = own.chain(&self.for_all_tenants);
        let rules = rules.filter(|(filter, _)| filter.selects_origin(sender, scope, tenant));
        rules.map(|(_, gate)| Some(gate.as_ref()?.for_tenant(tenant))).collect()
    }

    pub(super) fn gates_of(&self, event: &Event) -> Option<Gates> {
        self.gates(&event.sender, &event.scope, event.tenant.as_deref())
    }
}

/// Notices a change while the worker makes no pickup that would, as when all its work is paused.
#[derive(Default)]
pub(super) struct RulesWatch {
    /// The worker's revision, or `None` if it needs no watch.
    pub(super) known: watch::Sender<Option<i64>>,
    pub(super) changed: Notify,
}

impl RulesWatch {
    /// Looks after each wakeup. After a failure, the worker's next poll does. It never returns.
    pub(super) async fn run(&self, tables: &dyn Tables) {
        let (mut wakeups, mut known) = (tables.wakeups(), self.known.subscribe());
        while known.wait_for(Option::is_some).await.is_ok() && wakeups.changed().await.is_ok() {
            let stored = tables.consumers().await.map(|consumers| consumers.revision).ok();
            if known.borrow().zip(stored).is_some_and(|(known, stored)| known != stored) {
                self.changed.notify_one();
            }
            sleep(WATCH_PAUSE).await;
        }
    }
}
