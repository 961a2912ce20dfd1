//! Keeps a lease on an event while its handler runs, and then records the result.

use std::pin::pin;
use std::time::Duration;

use tokio::time::Instant;

use crate::storage::{CENTURY, STORE_TIMEOUT, StoreError, deadline, within};

/// Lapses before dosya's first retry, which comes after 30 s.
pub(crate) const DEFAULT_LEASE: Duration = Duration::from_secs(20);
/// Below this, renewing would be a busy loop.
pub(super) const MIN_LEASE: Duration = Duration::from_millis(30);
const MAX_PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);

pub(crate) fn clamp_lease(lease: Duration) -> Duration {
    lease.clamp(MIN_LEASE, CENTURY)
}

/// One attempt's hold on one event.
pub(crate) trait Lease {
    /// What is written when the attempt ends.
    type Record;

    /// The event's key, for the log.
    fn key(&self) -> &str;
    fn length(&self) -> Duration;
    /// Returns whether the lease is still held.
    async fn renew(&self) -> Result<bool, StoreError>;
    /// Writes `record`, and retries that if it fails.
    async fn record(&self, record: Self::Record);
}

/// Runs `work` to its end while renewing `lease`. `conclude` turns its output into the record to
/// write and the value to return. A failure of the store is logged, and never changes that value.
pub(crate) async fn run_leased<L: Lease, T, U>(
    lease: &L,
    work: impl Future<Output = T>,
    conclude: impl FnOnce(T) -> (L::Record, U),
) -> U {
    // A renewal takes an event that nobody holds, so one that came after the record could undo it.
    let (record, value) = conclude(keep_renewing(lease, work).await);
    lease.record(record).await;
    value
}

/// No renewal is under way when this returns.
async fn keep_renewing<T>(lease: &impl Lease, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    let mut pause = lease.length() / 3;
    loop {
        // The lease also runs down while `work` blocks before its first wait.
        let started = Instant::now();
        if let Some(output) =
            deadline(|| pause.saturating_sub(started.elapsed()), work.as_mut()).await
        {
            return output;
        }
        // Boxed, so that work which needs no renewal does not carry its size.
        let mut renewal = Box::pin(within(STORE_TIMEOUT, lease.renew()));
        let is_held = tokio::select! {
            biased;
            is_held = &mut renewal => is_held,
            output = &mut work => {
                // The work is over, so it no longer matters whether the lease is held.
                _ = renewal.await;
                return output;
            }
        };
        let key = lease.key();
        pause = match is_held {
            Ok(true) => lease.length() / 3,
            Ok(false) => {
                tracing::warn!(key, "the lease was lost, so this event may run twice");
                return work.await;
            }
            Err(error) => {
                let error = error.to_string();
                tracing::warn!(key, error, "renewing the lease failed");
                MAX_PAUSE_AFTER_FAILURE.min(lease.length() / 10)
            }
        };
    }
}
