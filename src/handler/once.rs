use std::fmt;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::time::Duration;

use futures_util::FutureExt;

use super::{ClaimError, Claims, DEFAULT_LEASE, HandlerError, Settlement, clamp_lease, run_leased};
use crate::dedup::DedupStore;
use crate::delivery::{Delivery, Key};
use crate::scheme::DEFAULT_RETENTION;

/// Runs any future until it has succeeded once under a key. Cheap to clone. Feature `receiver`.
///
/// With it, [the retry of a batch](crate::manual::stores#batches) runs only the items that failed.
#[derive(Clone)]
pub struct Once {
    claims: Claims,
    retention: Duration,
}

impl Once {
    /// Uses `store`, which may be a clone of a receiver's.
    pub fn new(store: impl DedupStore) -> Self {
        Self { claims: Claims::new(store, DEFAULT_LEASE), retention: DEFAULT_RETENTION }
    }

    /// How long a key stays claimed after its process dies. Default 20 s.
    #[must_use]
    pub fn lease(mut self, lease: Duration) -> Self {
        self.claims.lease = clamp_lease(lease);
        self
    }

    /// How long a finished key is remembered. Default 7 days.
    #[must_use]
    pub fn retention(mut self, retention: Duration) -> Self {
        self.retention = retention;
        self
    }

    /// Sets how long [`run`](Self::run) waits for the retries if the store fails to record a result.
    /// See [`ReceiverBuilder::await_store_retries`](crate::ReceiverBuilder::await_store_retries).
    #[must_use]
    pub fn await_store_retries(mut self, limit: Duration) -> Self {
        self.claims.retry_wait = limit;
        self
    }

    /// Runs `work` and gives its value, or gives `None` without running it if `key` is finished.
    ///
    /// After an error or a panic the key is free at once. If this future is dropped, it is free
    /// when the lease lapses.
    ///
    /// # Errors
    /// `work`'s own error; or, without running it, [`InProgress`](crate::HandlerErrorKind::InProgress)
    /// or [`StoreUnavailable`](crate::HandlerErrorKind::StoreUnavailable). Passed on with `?`, each
    /// makes the sender retry.
    pub async fn run<T>(
        &self,
        key: &Key,
        work: impl Future<Output = Result<T, HandlerError>>,
    ) -> Result<Option<T>, HandlerError> {
        self.run_for(key, self.retention, work).await
    }

    /// [Runs](Self::run) one item of a batch under its [`item_key`](Delivery::item_key), and
    /// remembers it for at least as long as its sender may resend the batch.
    ///
    /// `item_id` must name the occurrence, such as the click, and not the thing that it happened
    /// to: an item is skipped if its id has finished in any earlier delivery, of any type.
    ///
    /// # Errors
    /// As [`run`](Self::run).
    pub async fn run_item<T>(
        &self,
        batch: &Delivery,
        item_id: impl AsRef<[u8]>,
        work: impl Future<Output = Result<T, HandlerError>>,
    ) -> Result<Option<T>, HandlerError> {
        self.run_for(&batch.item_key(item_id), self.retention.max(batch.retention()), work).await
    }

    /// Waits for results that could not be recorded at once and are still being retried, as
    /// [`Receiver::drain`](crate::Receiver::drain) does. Call it last, before the process ends.
    pub async fn drain(&self) {
        self.claims.drain().await;
    }

    async fn run_for<T>(
        &self,
        key: &Key,
        retention: Duration,
        work: impl Future<Output = Result<T, HandlerError>>,
    ) -> Result<Option<T>, HandlerError> {
        let claimed = match self.claims.claim(key, retention).await {
            Ok(claimed) => claimed,
            Err(ClaimError::Done) => return Ok(None),
            Err(ClaimError::Busy(left)) => return Err(HandlerError::in_progress(key, left)),
            Err(ClaimError::Store(error)) => return Err(error.into()),
        };
        // A panic is the caller's own, so it goes on once the key is released.
        let work = AssertUnwindSafe(work).catch_unwind();
        let result = run_leased(&claimed, work, |result| {
            (Settlement::of(matches!(result, Ok(Ok(_)))), result)
        })
        .await;
        result.unwrap_or_else(|panic| resume_unwind(panic)).map(Some)
    }
}

impl fmt::Debug for Once {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Once")
            .field("lease", &self.claims.lease)
            .field("retention", &self.retention)
            .finish_non_exhaustive()
    }
}
