//! One attempt at one event: run it under its lease, then record how it went.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tracing::Instrument;

use super::backend::{Backend, Lease, Taken};
use super::stored::Stored;
use crate::delivery::Delivery;
use crate::lease::renewing;
use crate::storage::{STORE_TIMEOUT, StoreError, within};
use crate::{HandlerError, HandlerErrorKind};

pub(super) const DEFAULT_MAX_ATTEMPTS: i64 = 20;
const MAX_ERROR_CHARS: usize = 2000;
const SETTLE_TRIES: u32 = 10;
const SETTLE_PAUSE: Duration = Duration::from_millis(500);

pub(super) type Handler =
    Box<dyn Fn(Delivery) -> BoxFuture<'static, Result<(), HandlerError>> + Send + Sync>;

pub(super) struct Plan {
    pub(super) backend: Arc<dyn Backend>,
    pub(super) handler: Handler,
    pub(super) lease: Duration,
    pub(super) handler_timeout: Duration,
    pub(super) max_attempts: i64,
    pub(super) first_backoff: Duration,
    pub(super) max_backoff: Duration,
}

impl Plan {
    /// Returns the delay of the retry, if one was scheduled.
    pub(super) async fn attempt(self: Arc<Self>, lease: Lease, taken: Taken) -> Option<Duration> {
        let Taken { tries, stored, .. } = taken;
        let key = stored.key.clone();
        let span = tracing::info_span!("inbox", key, attempt = tries);
        let work = async {
            let result = self.clone().run_handler(stored).await;
            self.settle(&lease, tries, result).await
        };
        // Settling is inside, so that the lease is kept while a failed write is tried again.
        let renew = || self.backend.renew(lease.clone(), self.lease);
        renewing(&key, self.lease, renew, work).instrument(span).await
    }

    /// In a task of its own, so that a panic is contained and blocking does not hold up renewals.
    async fn run_handler(self: Arc<Self>, stored: Stored) -> Result<(), HandlerError> {
        let delivery = stored.into_delivery().map_err(HandlerError::permanent)?;
        let handler = async move {
            let timeout = self.handler_timeout;
            tokio::time::timeout(timeout, (self.handler)(delivery))
                .await
                .map_err(|_| format!("the handler was stopped after {timeout:?}"))?
        };
        // A panic's message may quote the body, so it is not stored.
        tokio::spawn(handler.in_current_span()).await.map_err(|_| "the handler panicked")?
    }

    async fn settle(
        &self,
        lease: &Lease,
        tries: i64,
        result: Result<(), HandlerError>,
    ) -> Option<Duration> {
        let Err(error) = result else {
            tracing::info!("the event is finished");
            persist(|| self.backend.finish(lease.id)).await;
            return None;
        };
        let max_attempts = match error.kind() {
            HandlerErrorKind::Permanent => 0,
            // No fault of this event's, but bounded, since a handler can be in its own way.
            HandlerErrorKind::InProgress => self.max_attempts.max(DEFAULT_MAX_ATTEMPTS),
            _ => self.max_attempts,
        };
        let retry = (tries < max_attempts).then(|| self.backoff(tries).max(error.wait));
        // PostgreSQL's text cannot hold a NUL.
        let error: String =
            error.to_string().replace('\0', "\\0").chars().take(MAX_ERROR_CHARS).collect();
        match retry {
            Some(retry_in) => tracing::warn!(error, ?retry_in, "the handler failed"),
            None => tracing::error!(error, "the handler failed, and the event is now dead"),
        }
        persist(|| self.backend.fail(lease.clone(), error.clone(), retry)).await;
        retry
    }

    fn backoff(&self, tries: i64) -> Duration {
        let doublings = (tries - 1).try_into().unwrap_or(u32::MAX);
        let full = self.first_backoff.saturating_mul(2_u32.saturating_pow(doublings));
        let half = full.min(self.max_backoff) / 2;
        half + half / 1000 * fastrand::u32(..=1000)
    }
}

/// Outlasts a short outage, since an event that is not settled runs again.
async fn persist<F: Future<Output = Result<(), StoreError>>>(write: impl Fn() -> F) {
    for tries in 1..=SETTLE_TRIES {
        match within(STORE_TIMEOUT, write()).await {
            Ok(()) => return,
            Err(_) if tries < SETTLE_TRIES => tokio::time::sleep(SETTLE_PAUSE).await,
            Err(error) => tracing::error!(
                error = error.to_string(),
                "the attempt could not be recorded, so the event will run again"
            ),
        }
    }
}
