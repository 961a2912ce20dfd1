//! The jobs that a worker holds, and the renewal of their leases.
//!
//! Renewals have a thread of their own, so that they go on while handlers block the runtime's threads.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::time::{Instant, sleep};

use crate::base::lock;
use crate::handler::spawn_renewals;
use crate::inbox::tables::{Lease, Tables};
use crate::storage::{STORE_TIMEOUT, millis, within};

const MAX_TICK: Duration = Duration::from_millis(500);

/// Each with the time at which it was last asked for.
type Held = Mutex<HashMap<Lease, Instant>>;

/// Dropping this ends the renewals.
pub(super) struct Leases(Arc<Held>);

impl Leases {
    pub(super) fn new(tables: &Arc<dyn Tables>, length: Duration) -> Self {
        let held = Arc::default();
        let (own, tables) = (Arc::downgrade(&held), Arc::downgrade(tables));
        spawn_renewals(keep_renewing(own, tables, length, Handle::current()));
        Self(held)
    }

    pub(super) fn add(&self, lease: Lease, asked_at: Instant) {
        lock(&self.0).insert(lease, asked_at);
    }

    pub(super) fn remove(&self, lease: Lease) {
        lock(&self.0).remove(&lease);
    }

    pub(super) fn holds(&self, lease: Lease) -> bool {
        lock(&self.0).contains_key(&lease)
    }

    pub(super) fn count(&self) -> usize {
        lock(&self.0).len()
    }
}

/// A lease that could not be renewed is tried again at each tick, since its job may only be locked.
async fn keep_renewing(
    held: Weak<Held>,
    tables: Weak<dyn Tables>,
    length: Duration,
    workers_runtime: Handle,
) {
    loop {
        sleep(MAX_TICK.min(length / 10)).await;
        let Some(held) = held.upgrade() else { return };
        let is_due =
            |(lease, at): (&Lease, &Instant)| (at.elapsed() >= length / 3).then_some(*lease);
        let due: Vec<_> = lock(&held).iter().filter_map(is_due).collect();
        let Some(tables) = (!due.is_empty()).then(|| tables.upgrade()).flatten() else { continue };
        // A blocked thread may be the one that drove the database's sockets. This wakes another.
        drop(workers_runtime.spawn(async {}));
        let asked_at = Instant::now();
        match within(STORE_TIMEOUT, tables.renew(due, millis(length))).await {
            Ok(renewed) => {
                let mut held = lock(&held);
                renewed
                    .iter()
                    .for_each(|lease| _ = held.entry(*lease).and_modify(|at| *at = asked_at));
            }
            Err(error) => tracing::warn!(error = error.to_string(), "renewing leases failed"),
        }
    }
}
