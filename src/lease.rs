//! Deadlines on a store, and keeping a lease while work runs.

use std::pin::pin;
use std::time::Duration;

use crate::storage::{CENTURY, STORE_TIMEOUT, StoreError, within};

/// Lapses before dosya's first retry, which comes after 30 s.
pub(crate) const DEFAULT_LEASE: Duration = Duration::from_secs(20);
/// Below this, renewing would be a busy loop.
const MIN_LEASE: Duration = Duration::from_millis(30);

pub(crate) fn bounded_lease(lease: Duration) -> Duration {
    lease.clamp(MIN_LEASE, CENTURY)
}

/// Runs `work` to its end, calling `renew`, which says whether the lease is still held.
///
/// No renewal is under way when this returns, so none can undo the settlement that follows.
pub(crate) async fn renewing<T, Renewal: Future<Output = Result<bool, StoreError>>>(
    key: &str,
    lease: Duration,
    mut renew: impl FnMut() -> Renewal,
    work: impl Future<Output = T>,
) -> T {
    let mut work = pin!(work);
    let mut pause = lease / 3;
    loop {
        // Not `deadline`: the lease runs down while `work` blocks, even before it first waits.
        if let Ok(output) = tokio::time::timeout(pause, &mut work).await {
            return output;
        }
        // Boxed, so that work which needs no renewal does not carry its size.
        let mut renewal = Box::pin(within(STORE_TIMEOUT, renew()));
        let is_held = tokio::select! {
            biased;
            is_held = &mut renewal => is_held,
            output = &mut work => {
                _ = renewal.await;
                return output;
            }
        };
        pause = match is_held {
            Ok(true) => lease / 3,
            Ok(false) => {
                tracing::warn!(key, "the lease was lost, so this event may run twice");
                return work.await;
            }
            Err(error) => {
                tracing::warn!(key, error = error.to_string(), "renewing the lease failed");
                lease / 10
            }
        };
    }
}
