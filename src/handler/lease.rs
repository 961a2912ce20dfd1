//! Keeps a lease on an event while its handler runs, and then records the result.

use std::pin::pin;
use std::time::Duration;

use crate::storage::{CENTURY, STORE_TIMEOUT, StoreError, within};

const LOG_TARGET: &str = "hookproof::lease";

/// Lapses before dosya's first retry, which comes after 30 s.
pub(crate) const DEFAULT_LEASE: Duration = Duration::from_secs(20);
/// Below this, renewing would be a busy loop.
const MIN_LEASE: Duration = Duration::from_millis(30);
const RECORD_RETRY_PAUSE: Duration = Duration::from_millis(500);

pub(crate) fn clamp_lease(lease: Duration) -> Duration {
    lease.clamp(MIN_LEASE, CENTURY)
}

/// One attempt's hold on one event, in a dedup store or in an inbox.
pub(crate) trait Lease {
    /// What is written when the attempt ends.
    type Record;

    /// How often to try writing the record.
    const RECORD_TRIES: u32;
    /// Whether a renewal takes an event that nobody holds. Such a renewal could undo the record, so
    /// renewing then stops before the record is written.
    const RENEWAL_CAN_RECLAIM: bool;

    /// The event's key, for the log.
    fn key(&self) -> &str;
    fn length(&self) -> Duration;
    /// Returns whether the lease is still held.
    async fn renew(&self) -> Result<bool, StoreError>;
    async fn write(&self, record: &Self::Record) -> Result<(), StoreError>;
    /// Logs what it costs that `record` could not be written.
    fn log_write_failure(&self, record: &Self::Record, error: &StoreError);
}

/// Runs `work` to its end while renewing `lease`. `conclude` turns its output into the record to
/// write and the value to return. A failure of the store is logged, and never changes that value.
pub(crate) async fn run_leased<L: Lease, T, U>(
    lease: &L,
    work: impl Future<Output = T>,
    conclude: impl FnOnce(T) -> (L::Record, U),
) -> U {
    let finish = async |output| {
        let (record, value) = conclude(output);
        write_with_retries(lease, record).await;
        value
    };
    if L::RENEWAL_CAN_RECLAIM {
        finish(keep_renewing(lease, work).await).await
    } else {
        // Boxed to keep the receiver's future small, which takes the other branch.
        Box::pin(keep_renewing(lease, async { finish(work.await).await })).await
    }
}

/// No renewal is under way when this returns.
async fn keep_renewing<T>(lease: &impl Lease, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    let mut pause = lease.length() / 3;
    loop {
        // This timer starts at once, unlike `deadline`'s, because the lease also runs down while
        // `work` blocks before its first wait.
        if let Ok(output) = tokio::time::timeout(pause, &mut work).await {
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
                tracing::warn!(target: LOG_TARGET, key, "the lease was lost, so this event may run twice");
                return work.await;
            }
            Err(error) => {
                let error = error.to_string();
                tracing::warn!(target: LOG_TARGET, key, error, "renewing the lease failed");
                lease.length() / 10
            }
        };
    }
}

async fn write_with_retries<L: Lease>(lease: &L, record: L::Record) {
    for tries in 1..=L::RECORD_TRIES {
        let Err(error) = within(STORE_TIMEOUT, lease.write(&record)).await else { return };
        if tries == L::RECORD_TRIES {
            return lease.log_write_failure(&record, &error);
        }
        let (key, error) = (lease.key(), error.to_string());
        tracing::debug!(target: LOG_TARGET, key, error, "recording the result failed, and is retried");
        tokio::time::sleep(RECORD_RETRY_PAUSE).await;
    }
}
