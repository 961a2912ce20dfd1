//! Keeps trying to record a result, because an event whose result is lost runs again.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until, timeout};

use crate::storage::{STORE_TIMEOUT, StoreError, within};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(250);
/// A try that hangs for this long gets another one beside it.
const MAX_INTERVAL: Duration = Duration::from_secs(1);
/// Reached only if a store goes on giving claims while it refuses to record their results.
const MAX_IN_BACKGROUND: usize = 16_384;

/// Tries `write` until it succeeds, after a first try has failed. It must be safe to repeat.
pub(super) async fn retry_write<T, F: Future<Output = Result<T, StoreError>>>(
    key: &str,
    write: impl Fn() -> F,
) -> T {
    let (mut tries, mut next_try) = (FuturesUnordered::new(), Instant::now() + PAUSE_AFTER_FAILURE);
    loop {
        tokio::select! {
            biased;
            Some(result) = tries.next() => {
                let result: Result<T, StoreError> = result;
                let error = match result {
                    Ok(value) => {
                        tracing::info!(key, "the result is now recorded");
                        return value;
                    }
                    Err(error) => error,
                };
                tracing::debug!(key, error = error.to_string(), "recording the result failed, and is retried");
                next_try = next_try.min(Instant::now() + PAUSE_AFTER_FAILURE);
            }
            () = sleep_until(next_try) => {
                tries.push(within(STORE_TIMEOUT, write()));
                next_try = Instant::now() + MAX_INTERVAL;
            }
        }
    }
}

/// How long a process that is stopping waits for its retries. After a lease the event may be running
/// elsewhere anyway, and most platforms kill a process after 30 s.
pub(crate) fn shutdown_patience(lease: Duration) -> Duration {
    lease.clamp(Duration::from_secs(5), Duration::from_secs(25))
}

/// The retries and renewals that go on after their callers have returned. Each task holds one receiver.
#[derive(Clone, Default)]
pub(super) struct Background(watch::Sender<()>);

impl Background {
    /// A result is never given up, so new work must stop while too many wait.
    pub(super) fn check_room(&self) -> Result<(), StoreError> {
        if self.0.receiver_count() < MAX_IN_BACKGROUND {
            return Ok(());
        }
        Err(StoreError::new("the store gives claims but does not record their results"))
    }

    pub(super) fn start(&self, work: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
        let running = self.0.subscribe();
        tokio::spawn(async move {
            work.await;
            drop(running);
        })
    }

    /// Returns how many are still running after `limit`.
    pub(super) async fn wait(&self, limit: Duration) -> usize {
        if self.0.receiver_count() > 0 {
            _ = timeout(limit, self.0.closed()).await;
        }
        self.0.receiver_count()
    }
}
