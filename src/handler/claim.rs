//! The lease that a dedup store gives: claim a key, then complete it or release it.

use std::sync::Arc;
use std::time::Duration;

use super::Lease;
use crate::dedup::{Claim, DedupStore, DynStore};
use crate::delivery::Key;
use crate::storage::{CENTURY, Owner, STORE_TIMEOUT, StoreError, within};

const LOG_TARGET: &str = "hookproof::dedup::claimed";

/// A dedup store, and the length of the leases to take in it.
#[derive(Clone)]
pub(crate) struct Claims {
    store: Arc<dyn DynStore>,
    pub(super) lease: Duration,
}

/// A key that this attempt has acquired.
pub(crate) struct ClaimedKey<'a> {
    claims: &'a Claims,
    key: &'a Key,
    owner: Owner,
    retention: Duration,
}

/// Why a key was not acquired.
pub(crate) enum ClaimError {
    /// Another attempt holds it, with this much of its lease left.
    Busy(Duration),
    Done,
    Store(StoreError),
}

impl Claims {
    pub(crate) fn new(store: impl DedupStore, lease: Duration) -> Self {
        Self { store: Arc::new(store), lease }
    }

    /// `retention` is how long the key is remembered if the work succeeds.
    pub(crate) async fn claim<'a>(
        &'a self,
        key: &'a Key,
        retention: Duration,
    ) -> Result<ClaimedKey<'a>, ClaimError> {
        let (owner, retention) = (Owner::unique(), retention.min(CENTURY));
        match within(STORE_TIMEOUT, self.store.claim(key, owner, self.lease)).await {
            Ok(Claim::Acquired) => Ok(ClaimedKey { claims: self, key, owner, retention }),
            Ok(Claim::Busy(left)) => Err(ClaimError::Busy(left)),
            Ok(Claim::Done) => Err(ClaimError::Done),
            Err(error) => Err(ClaimError::Store(error)),
        }
    }
}

impl Lease for ClaimedKey<'_> {
    /// Whether the work succeeded.
    type Record = bool;

    /// The sender is waiting for its response.
    const RECORD_TRIES: u32 = 1;
    const RENEWAL_CAN_RECLAIM: bool = true;

    fn key(&self) -> &str {
        self.key.as_str()
    }

    fn length(&self) -> Duration {
        self.claims.lease
    }

    async fn renew(&self) -> Result<bool, StoreError> {
        Ok(self.claims.store.claim(self.key, self.owner, self.length()).await? == Claim::Acquired)
    }

    async fn write(&self, &succeeded: &bool) -> Result<(), StoreError> {
        let store = &self.claims.store;
        if succeeded {
            store.complete(self.key, self.retention).await
        } else {
            store.release(self.key, self.owner).await
        }
    }

    fn log_write_failure(&self, &succeeded: &bool, error: &StoreError) {
        let (key, error) = (self.key(), error.to_string());
        if succeeded {
            tracing::error!(
                target: LOG_TARGET,
                key,
                error,
                "the event was handled but could not be marked as finished, so a duplicate may run"
            );
        } else {
            tracing::warn!(
                target: LOG_TARGET,
                key,
                error,
                "the claim could not be released, so a retry must wait for its lease to lapse"
            );
        }
    }
}
