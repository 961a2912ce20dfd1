//! A worker's settings and its handle.

mod attempt;
mod builder;
mod cursor;
mod dispatcher;
mod hand_off;
mod line_sweep;
mod outcome;
mod places;
mod recovery;
mod suspects;
mod turns;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

pub use builder::WorkerBuilder;
pub(super) use hand_off::IdleWorkers;
use outcome::Hooks;
pub use outcome::{AttemptOutcome, AttemptOutcomeKind};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::Filter;
use super::backend::Backend;
use super::retry::RetryPolicy;
use crate::delivery::Delivery;
use crate::handler::HandlerFuture;
use crate::storage::{Owner, StoreError};

const LOG_TARGET: &str = "hookproof::inbox::worker";

/// The longest time between two reads of the schedule. It makes up for a lost wakeup, and finds the
/// leases that other workers have taken since the last read.
const POLL_INTERVAL: Duration = Duration::from_secs(5);
/// The most of a shutdown's time that is kept for handing events back.
const MAX_HAND_BACK_TIME: Duration = Duration::from_secs(1);

type Handler = Box<dyn Fn(Delivery) -> HandlerFuture + Send + Sync>;

struct Settings {
    backend: Arc<dyn Backend>,
    idle_workers: Arc<IdleWorkers>,
    handler: Handler,
    concurrency: usize,
    concurrency_per_tenant: Option<usize>,
    only: Filter,
    lease: Duration,
    handler_timeout: Duration,
    holds_after_timeout: bool,
    retry: RetryPolicy,
    idle_poll_interval: Option<Duration>,
    hooks: Hooks,
    phase: watch::Sender<Phase>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Working,
    /// No more events are started.
    Stopping,
    /// The running handlers are stopped too.
    Interrupting,
}

/// The index that lets one event of a line run at a time knows this release's owners by their start.
fn new_owner() -> String {
    format!("v2:{}", Owner::unique())
}

impl Settings {
    async fn reaches(&self, phase: Phase) {
        _ = self.phase.subscribe().wait_for(|current| *current >= phase).await;
    }

    fn is_stopping(&self) -> bool {
        *self.phase.borrow() >= Phase::Stopping
    }
}

/// A running worker. If this handle is dropped, it runs on until the runtime ends.
#[derive(Debug)]
pub struct Worker {
    /// Wrapped so that a `Worker` stays unwind safe, which programs may rely on.
    phase: AssertUnwindSafe<watch::Sender<Phase>>,
    task: JoinHandle<Result<(), StoreError>>,
}

impl Worker {
    /// Starts no more events, hands back those that it has fetched ahead, and waits until the results
    /// of the running ones are recorded.
    ///
    /// If the database is away, a result is retried for one lease, but at least 5 s and at most 25 s.
    pub async fn shutdown(mut self) {
        self.phase.send_replace(Phase::Stopping);
        self.join().await;
    }

    /// Like [`shutdown`](Self::shutdown), but returns within `limit`, such as a platform's grace period.
    /// Returns whether every handler ended by itself and every result was recorded.
    ///
    /// A handler that is still running a quarter of `limit` before its end, or 1 s if that is less, is
    /// stopped. Its event is handed back with no attempt spent, and another worker can start it at once.
    pub async fn shutdown_within(mut self, limit: Duration) -> bool {
        self.stop_within(limit).await
    }

    async fn stop_within(&mut self, limit: Duration) -> bool {
        let hand_back_time = MAX_HAND_BACK_TIME.min(limit / 4);
        self.phase.send_replace(Phase::Stopping);
        if let Ok(is_complete) = timeout(limit - hand_back_time, self.join()).await {
            return is_complete;
        }
        self.phase.send_replace(Phase::Interrupting);
        if timeout(hand_back_time, self.join()).await.is_err() {
            tracing::warn!(target: LOG_TARGET, "the shutdown's time is over, so some events will run again after their lease");
        }
        false
    }

    /// Returns whether every result was recorded.
    async fn join(&mut self) -> bool {
        let ended = (&mut self.task).await.inspect_err(|error| {
            tracing::error!(target: LOG_TARGET, error = error.to_string(), "the worker had already stopped");
        });
        matches!(ended, Ok(Ok(())))
    }
}
