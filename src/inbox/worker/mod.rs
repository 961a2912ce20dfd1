//! A worker's settings and its handle.

mod attempt;
mod dispatcher;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use dispatcher::Dispatcher;
use futures_util::future::BoxFuture;
use tokio::sync::Notify;
use tokio::task::JoinHandle;

use super::backend::Backend;
use super::retry::RetryPolicy;
use crate::delivery::Delivery;
use crate::handler::{DEFAULT_LEASE, HandlerError, clamp_lease};

const LOG_TARGET: &str = "hookproof::inbox::worker";

type Handler = Box<dyn Fn(Delivery) -> BoxFuture<'static, Result<(), HandlerError>> + Send + Sync>;

struct Settings {
    backend: Arc<dyn Backend>,
    handler: Handler,
    concurrency: usize,
    lease: Duration,
    handler_timeout: Duration,
    retry: RetryPolicy,
}

/// Describes a [`Worker`]. Made by [`Inbox::worker`](super::Inbox::worker).
#[must_use = "a worker does nothing until `spawn` is called"]
pub struct WorkerBuilder {
    settings: Settings,
}

impl WorkerBuilder {
    pub(super) fn new(backend: Arc<dyn Backend>, handler: Handler) -> Self {
        let settings = Settings {
            backend,
            handler,
            concurrency: 8,
            lease: DEFAULT_LEASE,
            handler_timeout: Duration::from_secs(3600),
            retry: RetryPolicy::default(),
        };
        Self { settings }
    }

    /// How many events run at once. Default 8, and at least 1.
    pub fn concurrency(mut self, events: usize) -> Self {
        self.settings.concurrency = events.max(1);
        self
    }

    /// How long an event stays taken after its process dies. It is renewed while the handler runs.
    /// Default 20 s, and at least 30 ms.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.settings.lease = clamp_lease(lease);
        self
    }

    /// When a handler is stopped, which counts as its error. Default 1 hour.
    pub fn handler_timeout(mut self, timeout: Duration) -> Self {
        self.settings.handler_timeout = timeout;
        self
    }

    /// After how many failures an event is a dead letter. Default 20, which takes 4 to 8 hours.
    pub fn max_attempts(mut self, attempts: u32) -> Self {
        self.settings.retry.max_attempts = attempts.max(1).into();
        self
    }

    /// The wait after a handler's first error, which doubles with each further one up to `max`.
    /// Each wait is cut at random by up to half. Default 1 s and 1 hour.
    pub fn backoff(mut self, first: Duration, max: Duration) -> Self {
        self.settings.retry.first_backoff = first;
        self.settings.retry.max_backoff = max;
        self
    }

    /// Starts the worker on the current tokio runtime.
    ///
    /// Run one worker in each process and raise its [`concurrency`](Self::concurrency): an event that
    /// is suspected of killing the process is set apart only from its own worker's other events.
    ///
    /// # Panics
    /// Outside a tokio runtime.
    pub fn spawn(self) -> Worker {
        let stop = Arc::new(Notify::new());
        Worker { task: tokio::spawn(Dispatcher::new(self.settings).run(stop.clone())), stop }
    }
}

impl fmt::Debug for WorkerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorkerBuilder")
            .field("concurrency", &self.settings.concurrency)
            .finish_non_exhaustive()
    }
}

/// A running worker. If this handle is dropped, it runs on until the runtime ends.
#[derive(Debug)]
pub struct Worker {
    stop: Arc<Notify>,
    task: JoinHandle<()>,
}

impl Worker {
    /// Picks up nothing more, and waits until the results of the running events are recorded.
    pub async fn shutdown(self) {
        self.stop.notify_one();
        if let Err(error) = self.task.await {
            tracing::error!(target: LOG_TARGET, error = error.to_string(), "the worker had already stopped");
        }
    }
}
