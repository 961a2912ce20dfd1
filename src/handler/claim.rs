//! The lease that a dedup store gives: claim a key, then complete it or release it.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::retry::Background;
use super::{Lease, retry_write, shutdown_patience};
use crate::dedup::{Claim, DedupStore, DynStore};
use crate::delivery::Key;
use crate::storage::{CENTURY, Gate, Owner, STORE_TIMEOUT, StoreError, within};

const LOG_TARGET: &str = "hookproof::dedup::claimed";

/// How long a sender waits for the claim and the first try at the record together.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(2800);
/// A completion is still worth writing after the lease, since most senders retry later than that.
const MIN_COMPLETION_RETRIES: Duration = Duration::from_secs(60);

/// A dedup store, and the length of the leases to take in it.
#[derive(Clone)]
pub(crate) struct Claims {
    store: Arc<dyn DynStore>,
    gate: Arc<Gate>,
    background: Background,
    pub(super) lease: Duration,
    /// How long a caller waits for the retries, after the first try at the record has failed.
    pub(crate) retry_wait: Duration,
}

/// A key that this attempt has acquired.
pub(crate) struct ClaimedKey<'a> {
    claims: &'a Claims,
    key: &'a Key,
    /// A second key of the same event, which is held, completed and released with the first.
    retry_key: Option<&'a Key>,
    owner: Owner,
    retention: Duration,
    time_to_record: Duration,
}

/// Why a key was not acquired.
pub(crate) enum ClaimError {
    /// Another attempt holds it, with this much of its lease left.
    Busy(Duration),
    Done,
    Store(StoreError),
}

/// What becomes of a claim when its work has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Settlement {
    Complete,
    Release,
    /// It is renewed once more and left to lapse, because some of the work may still be running.
    Hold,
}

impl Settlement {
    pub(crate) fn of(has_succeeded: bool) -> Self {
        if has_succeeded { Self::Complete } else { Self::Release }
    }
}

impl Claims {
    pub(crate) fn new(store: impl DedupStore, lease: Duration) -> Self {
        let (gate, background) = (Arc::new(Gate::new()), Background::default());
        Self { store: Arc::new(store), gate, background, lease, retry_wait: Duration::ZERO }
    }

    /// `retention` is how long the key is remembered if the work succeeds.
    pub(crate) async fn claim<'a>(
        &'a self,
        key: &'a Key,
        retention: Duration,
    ) -> Result<ClaimedKey<'a>, ClaimError> {
        let (owner, retention) = (Owner::unique(), retention.min(CENTURY));
        let time_to_record = self.acquire(key, owner).await?;
        Ok(ClaimedKey { claims: self, key, retry_key: None, owner, retention, time_to_record })
    }

    /// Returns the time that is left for the first try at the record.
    async fn acquire(&self, key: &Key, owner: Owner) -> Result<Duration, ClaimError> {
        // The store is not called before the gate opens, in case it starts its work at once.
        let claim = async { self.store.claim(key, owner, self.lease).await };
        match self.gate.pass(Duration::ZERO, claim).await.map_err(ClaimError::Store)? {
            (Claim::Acquired, waited) => {
                Ok(ANSWER_TIMEOUT.saturating_sub(waited).min(STORE_TIMEOUT))
            }
            (Claim::Busy(left), _) => Err(ClaimError::Busy(left)),
            (Claim::Done, _) => Err(ClaimError::Done),
        }
    }

    /// Waits, within a bound, for the results that are still being retried.
    pub(crate) async fn drain(&self) {
        let unrecorded = self.background.wait(shutdown_patience(self.lease)).await;
        if unrecorded > 0 {
            tracing::error!(target: LOG_TARGET, unrecorded, "draining ends before all results are recorded, so duplicates may run");
        }
    }
}

impl<'a> ClaimedKey<'a> {
    /// Claims `retry_key` too. If that is not acquired, the first key is given up.
    pub(crate) async fn and_claim(self, retry_key: &'a Key) -> Result<Self, ClaimError> {
        match self.claims.acquire(retry_key, self.owner).await {
            Ok(time_left) => {
                let time_to_record = self.time_to_record.min(time_left);
                Ok(Self { retry_key: Some(retry_key), time_to_record, ..self })
            }
            Err(error) => {
                // A signature that leaves the body open is used up even by a duplicate.
                self.record(Settlement::of(matches!(error, ClaimError::Done))).await;
                Err(error)
            }
        }
    }

    /// The retry key comes first, because it alone stops every later attempt.
    fn keys(&self) -> impl Iterator<Item = &'a Key> + use<'a> {
        self.retry_key.into_iter().chain([self.key])
    }

    async fn write(&self, settlement: Settlement) -> Result<(), StoreError> {
        let store = &self.claims.store;
        for key in self.keys() {
            match settlement {
                Settlement::Complete => store.complete(key, self.retention).await?,
                Settlement::Release => store.release(key, self.owner).await?,
                Settlement::Hold => _ = store.renew(key, self.owner, self.length()).await?,
            }
        }
        Ok(())
    }

    /// `None` if nothing is retried.
    fn start_retries(&self, settlement: Settlement, error: &StoreError) -> Option<JoinHandle<()>> {
        let (key, error, lease) = (self.key(), error.to_string(), self.length());
        let limit = match settlement {
            Settlement::Complete => {
                tracing::error!(target: LOG_TARGET, key, error, "the event was handled but could not be marked as finished; this is retried");
                lease.max(MIN_COMPLETION_RETRIES)
            }
            Settlement::Release => {
                tracing::warn!(target: LOG_TARGET, key, error, "the claim could not be released; this is retried until its lease lapses");
                lease
            }
            Settlement::Hold => {
                tracing::warn!(target: LOG_TARGET, key, error, "the claim could not be extended after a timeout");
                return None;
            }
        };
        let give_up = move |key: &str| {
            if settlement == Settlement::Complete {
                tracing::error!(target: LOG_TARGET, key, "gave up marking the event as finished, so a duplicate may run");
            }
        };
        let Self { owner, retention, time_to_record, .. } = *self;
        let (claims, own_key, retry_key) =
            (self.claims.clone(), self.key.clone(), self.retry_key.cloned());
        let retries = async move {
            let held = ClaimedKey {
                claims: &claims,
                key: &own_key,
                retry_key: retry_key.as_ref(),
                owner,
                retention,
                time_to_record,
            };
            let retries = retry_write(held.key(), || held.write(settlement));
            if timeout(limit, retries).await.is_err() {
                give_up(held.key());
            }
        };
        let task = self.claims.background.start(retries);
        if task.is_none() {
            give_up(key);
        }
        task
    }
}

impl Lease for ClaimedKey<'_> {
    type Record = Settlement;

    const RENEWAL_CAN_RECLAIM: bool = true;

    fn key(&self) -> &str {
        self.key.as_str()
    }

    fn length(&self) -> Duration {
        self.claims.lease
    }

    async fn renew(&self) -> Result<bool, StoreError> {
        let mut is_held = true;
        for key in self.keys() {
            is_held &=
                self.claims.store.renew(key, self.owner, self.length()).await? == Claim::Acquired;
        }
        Ok(is_held)
    }

    /// The sender is waiting for its response, so by default only the first try is awaited.
    async fn record(&self, settlement: Settlement) {
        let Err(error) = within(self.time_to_record, self.write(settlement)).await else { return };
        if let Some(retries) = self.start_retries(settlement, &error)
            && !self.claims.retry_wait.is_zero()
        {
            // Boxed, since few requests get here.
            _ = Box::pin(timeout(self.claims.retry_wait, retries)).await;
        }
    }
}
