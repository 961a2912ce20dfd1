//! The handle that stops a worker.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::settings::Phase;
use crate::storage::StoreError;

/// The most of a shutdown's time that is kept for handing events back.
const MAX_HAND_BACK_TIME: Duration = Duration::from_secs(1);

/// A handle to a worker that runs an inbox's events in the background.
/// [`WorkerBuilder::spawn`](crate::inbox::WorkerBuilder::spawn) creates it.
///
/// Use the handle for a graceful shutdown. If the handle is dropped, the worker keeps running until
/// the tokio runtime ends.
///
/// # Examples
///
/// ```
/// use std::time::Duration;
///
/// # #[tokio::main] async fn main() -> Result<(), hookproof::HandlerError> {
/// # let stripe = hookproof::testing::TestSender::new(hookproof::senders::stripe());
/// # let event = hookproof::testing::samples::for_scheme(&hookproof::senders::stripe());
/// # let inbox = hookproof::inbox::Inbox::sqlite(":memory:").await?;
/// # let (ran, mut stop_signal) = tokio::sync::mpsc::unbounded_channel();
/// # let on_event = move |_| std::future::ready(ran.send(()).map_err(Into::into));
/// # inbox.accept(stripe.delivery(&event)).await?;
/// let worker = inbox.worker(on_event).spawn();
///
/// stop_signal.recv().await;
/// if !worker.shutdown_within(Duration::from_secs(25)).await {
///     eprintln!("some events were not finished, and will run again");
/// }
/// # assert_eq!(inbox.counts().await?.done(), 1);
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Worker {
    /// Wrapped so that a `Worker` stays unwind safe, which programs may rely on.
    pub(super) phase: AssertUnwindSafe<watch::Sender<Phase>>,
    pub(super) task: JoinHandle<Result<(), StoreError>>,
}

impl Worker {
    /// Shuts the worker down gracefully, and waits until the results of its running events are
    /// recorded.
    ///
    /// The worker starts no more events. If the database is unavailable, the worker retries
    /// recording the results. The timeout for those retries is one
    /// [lease](crate::inbox::WorkerBuilder::lease), but at least 5 s and at most 25 s.
    pub async fn shutdown(mut self) {
        self.phase.send_replace(Phase::Stopping);
        self.join().await;
    }

    /// Shuts the worker down like [`shutdown`](Self::shutdown), but returns within `limit`, such as
    /// a platform's grace period.
    ///
    /// Returns `true` if every handler ended by itself and every result was recorded.
    ///
    /// Handlers that are still running shortly before the limit are stopped: 1 s before, or a
    /// quarter of `limit` before if that is less. Their events are handed back with no attempt
    /// spent. Another worker can start those events at once, or after one lease if work that a
    /// handler gave to another task still holds its `Delivery`.
    pub async fn shutdown_within(mut self, limit: Duration) -> bool {
        self.stop_within(limit).await
    }

    pub(super) async fn stop_within(&mut self, limit: Duration) -> bool {
        let hand_back_time = MAX_HAND_BACK_TIME.min(limit / 4);
        self.phase.send_replace(Phase::Stopping);
        if let Ok(is_complete) = timeout(limit - hand_back_time, self.join()).await {
            return is_complete;
        }
        self.phase.send_replace(Phase::Interrupting);
        if timeout(hand_back_time, self.join()).await.is_err() {
            tracing::warn!(
                "the shutdown's time is over, so some events will run again after their lease"
            );
        }
        false
    }

    /// Returns whether every result was recorded.
    async fn join(&mut self) -> bool {
        let ended = (&mut self.task).await.inspect_err(|error| {
            tracing::error!(error = error.to_string(), "the worker had already stopped");
        });
        matches!(ended, Ok(Ok(())))
    }
}
