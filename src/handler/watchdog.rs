//! Renews the claims of handlers that block their thread.
//!
//! A claim is normally renewed beside its handler, in the same task. A blocked thread stops that task,
//! and can stop every other task and timer of its runtime, so the watchdog has a thread of its own.

use std::sync::{Arc, LazyLock, Mutex, Once, Weak};
use std::time::Duration;

use slab::Slab;
use tokio::runtime::{Builder, Handle};

use super::claim::Subject;
use crate::base::lock;
use crate::dedup::DynStore;
use crate::delivery::Key;
use crate::storage::{Owner, STORE_TIMEOUT, within};

const TICKS_PER_LEASE: u32 = 6;
/// A task that is not blocked renews at every second tick.
const OVERDUE_TICKS: u8 = 4;
const TRIES: usize = 3;
/// So that the watch over a dropped receiver ends soon.
const MAX_TICK: Duration = Duration::from_secs(60);

static RUNTIME: LazyLock<std::io::Result<Handle>> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    let thread = std::thread::Builder::new().name("hookproof-leases".into());
    thread.spawn(move || runtime.block_on(std::future::pending::<()>())).map(|_| handle)
});

/// The claims in one store whose work is running.
/// Runs `renewals` on the watchdog's thread, or on the current runtime if no thread could be started.
#[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
pub(crate) fn spawn_renewals(renewals: impl Future<Output = ()> + Send + 'static) {
    RUNTIME.as_ref().map_or_else(|_| Handle::current(), Handle::clone).spawn(renewals);
}

pub(super) struct Watchdog {
    running: Arc<Mutex<Slab<Running>>>,
    start: Once,
}

struct Running {
    subject: Subject,
    owner: Owner,
    ticks_since_renewal: u8,
}

/// One claim's place among those that are watched, which it leaves when this is dropped.
pub(super) struct Watched<'a> {
    running: &'a Mutex<Slab<Running>>,
    place: usize,
}

impl Watchdog {
    pub(super) fn new() -> Self {
        Self { running: Arc::default(), start: Once::new() }
    }

    /// Every call must be given the same `store` and `lease`.
    #[inline]
    pub(super) fn watch(
        &self,
        store: &Arc<dyn DynStore>,
        lease: Duration,
        (subject, owner): (Subject, Owner),
    ) -> Watched<'_> {
        self.start.call_once(|| {
            let (running, store) = (Arc::downgrade(&self.running), Arc::downgrade(store));
            match &*RUNTIME {
                Ok(own) => drop(own.spawn(renew_overdue(running, store, lease, Handle::try_current().ok()))),
                Err(error) => tracing::error!(%error, "no thread could be started to renew the claims of blocked handlers"),
            }
        });
        let place = lock(&self.running).insert(Running { subject, owner, ticks_since_renewal: 0 });
        Watched { running: &self.running, place }
    }
}

impl Watched<'_> {
    pub(super) fn note_renewal(&self) {
        lock(self.running)[self.place].ticks_since_renewal = 0;
    }
}

impl Drop for Watched<'_> {
    #[inline]
    fn drop(&mut self) {
        lock(self.running).remove(self.place);
    }
}

/// A renewal that crosses a release takes the claim again, which only delays a retry by one lease.
async fn renew_overdue(
    running: Weak<Mutex<Slab<Running>>>,
    store: Weak<dyn DynStore>,
    lease: Duration,
    handlers_runtime: Option<Handle>,
) {
    loop {
        tokio::time::sleep(MAX_TICK.min(lease / TICKS_PER_LEASE)).await;
        let Some(running) = running.upgrade() else { return };
        let mut overdue = Vec::new();
        for (_, claim) in lock(&running).iter_mut() {
            claim.ticks_since_renewal += 1;
            if claim.ticks_since_renewal == OVERDUE_TICKS {
                claim.ticks_since_renewal = OVERDUE_TICKS / 2;
                overdue.push((claim.subject.key().clone(), claim.owner));
            }
        }
        let Some(store) = (!overdue.is_empty()).then(|| store.upgrade()).flatten() else {
            continue;
        };
        // The blocked thread may be the one that drove the store's sockets. This wakes another.
        handlers_runtime.iter().for_each(|runtime| drop(runtime.spawn(async {})));
        for (key, owner) in overdue {
            tokio::spawn(renew(store.clone(), key, owner, lease));
        }
    }
}

/// The first try may meet a connection that the blocked thread drives. The store then opens another.
async fn renew(store: Arc<dyn DynStore>, key: Key, owner: Owner, lease: Duration) {
    for _ in 0..TRIES {
        let Err(error) = within(STORE_TIMEOUT, store.renew(&key, owner, lease)).await else {
            return;
        };
        let (key, error) = (key.as_str(), error.to_string());
        tracing::warn!(key, error, "renewing the lease of a blocked handler failed");
    }
}
