//! A claim's life: take it, keep it while the work runs, settle it.

use std::sync::Arc;
use std::time::Duration;

use super::{Claim, DedupStore};
use crate::delivery::Key;
use crate::lease::renewing;
use crate::storage::{CENTURY, Owner, STORE_TIMEOUT, StoreError, StoreFuture, within};

/// [`DedupStore`] without its type, so that a receiver has no type parameter.
trait AnyStore: Send + Sync {
    fn claim<'a>(&'a self, key: &'a Key, owner: Owner, lease: Duration) -> StoreFuture<'a, Claim>;
    fn complete<'a>(&'a self, key: &'a Key, retention: Duration) -> StoreFuture<'a, ()>;
    fn release<'a>(&'a self, key: &'a Key, owner: Owner) -> StoreFuture<'a, ()>;
}

impl<S: DedupStore> AnyStore for S {
    fn claim<'a>(&'a self, key: &'a Key, owner: Owner, lease: Duration) -> StoreFuture<'a, Claim> {
        Box::pin(DedupStore::claim(self, key, owner, lease))
    }

    fn complete<'a>(&'a self, key: &'a Key, retention: Duration) -> StoreFuture<'a, ()> {
        Box::pin(DedupStore::complete(self, key, retention))
    }

    fn release<'a>(&'a self, key: &'a Key, owner: Owner) -> StoreFuture<'a, ()> {
        Box::pin(DedupStore::release(self, key, owner))
    }
}

#[derive(Clone)]
pub(crate) struct Claims {
    store: Arc<dyn AnyStore>,
    pub(crate) lease: Duration,
}

/// Proof that a key was acquired, which running and settling demand.
pub(crate) struct Claimed<'a> {
    claims: &'a Claims,
    key: &'a Key,
    owner: Owner,
}

pub(crate) enum Refusal {
    Busy(Duration),
    Done,
    Failed(StoreError),
}

impl Claims {
    pub(crate) fn new(store: impl DedupStore, lease: Duration) -> Self {
        Self { store: Arc::new(store), lease }
    }

    pub(crate) async fn claim<'a>(&'a self, key: &'a Key) -> Result<Claimed<'a>, Refusal> {
        let owner = Owner::unique();
        match within(STORE_TIMEOUT, self.store.claim(key, owner, self.lease)).await {
            Ok(Claim::Acquired) => Ok(Claimed { claims: self, key, owner }),
            Ok(Claim::Busy(left)) => Err(Refusal::Busy(left)),
            Ok(Claim::Done) => Err(Refusal::Done),
            Err(error) => Err(Refusal::Failed(error)),
        }
    }
}

impl Claimed<'_> {
    pub(crate) fn run<T>(&self, work: impl Future<Output = T>) -> impl Future<Output = T> {
        let Claims { store, lease } = self.claims;
        let renew = move || async move {
            Ok(store.claim(self.key, self.owner, *lease).await? == Claim::Acquired)
        };
        renewing(self.key.as_str(), *lease, renew, work)
    }

    /// A failure is only logged: the work is done, and saying otherwise would have it sent again.
    pub(crate) async fn complete(self, retention: Duration) {
        let completion = self.claims.store.complete(self.key, retention.min(CENTURY));
        if let Err(error) = within(STORE_TIMEOUT, completion).await {
            tracing::error!(
                key = self.key.as_str(),
                error = error.to_string(),
                "the event was handled but could not be marked as finished, so a duplicate may run"
            );
        }
    }

    pub(crate) async fn release(self) {
        let result = within(STORE_TIMEOUT, self.claims.store.release(self.key, self.owner)).await;
        if let Err(error) = result {
            tracing::warn!(
                key = self.key.as_str(),
                error = error.to_string(),
                "the claim could not be released, so a retry must wait for its lease to lapse"
            );
        }
    }
}
