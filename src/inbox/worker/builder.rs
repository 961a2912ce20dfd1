use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

use super::dispatcher::{Dispatcher, Until};
use super::{AttemptOutcome, Handler, Hooks, IdleWorkers, LOG_TARGET, Phase, Settings, Worker};
use crate::handler::{DEFAULT_LEASE, clamp_lease};
use crate::inbox::Filter;
use crate::inbox::backend::Backend;
use crate::inbox::retry::RetryPolicy;
use crate::storage::{CENTURY, StoreError};

/// More than any process can run, and little enough to count with.
const MAX_CONCURRENCY: usize = 1 << 30;
const MAX_SWEEP_TIME: Duration = Duration::from_secs(5);

/// Describes a [`Worker`]. Made by [`Inbox::worker`](crate::inbox::Inbox::worker).
#[must_use = "a worker does nothing until `spawn` or `run_until_idle` is called"]
pub struct WorkerBuilder {
    settings: Settings,
}

impl WorkerBuilder {
    pub(in crate::inbox) fn new(
        backend: Arc<dyn Backend>,
        idle_workers: Arc<IdleWorkers>,
        handler: Handler,
    ) -> Self {
        let settings = Settings {
            backend,
            idle_workers,
            handler,
            concurrency: 8,
            concurrency_per_tenant: None,
            only: Filter::new(),
            lease: DEFAULT_LEASE,
            handler_timeout: Duration::from_secs(3600),
            holds_after_timeout: false,
            retry: RetryPolicy::default(),
            idle_poll_interval: None,
            hooks: Hooks::default(),
            phase: watch::Sender::new(Phase::Working),
        };
        Self { settings }
    }

    /// How many events run at once. Default 8, and at least 1.
    pub fn concurrency(mut self, events: usize) -> Self {
        self.settings.concurrency = events.clamp(1, MAX_CONCURRENCY);
        self
    }

    /// How many of those may be from one sender, scope and tenant. At least 1, and by default all.
    ///
    /// Pickups take turns among tenants in any case. This also keeps places free for the others while
    /// one tenant's events are slow. It holds for this worker, and not across workers.
    pub fn concurrency_per_tenant(mut self, events: usize) -> Self {
        self.settings.concurrency_per_tenant = Some(events.clamp(1, MAX_CONCURRENCY));
        self
    }

    /// Runs only the events that meet `filter`, and leaves the rest to other workers.
    ///
    /// Other senders, scopes and tenants cost it nothing. But to choose by type, each pickup reads past
    /// the events of other types that are due, so let some worker run those.
    pub fn only(mut self, filter: Filter) -> Self {
        self.settings.only = filter;
        self
    }

    /// How long an event stays taken after its process dies. It is renewed while the handler runs.
    /// Default 20 s, and at least 30 ms.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.settings.lease = clamp_lease(lease);
        self
    }

    /// When a handler is stopped, which counts as its error. Default 1 hour.
    ///
    /// Work that it gave to `spawn_blocking` or to another task goes on; see
    /// [`hold_after_timeout`](Self::hold_after_timeout).
    pub fn handler_timeout(mut self, timeout: Duration) -> Self {
        self.settings.handler_timeout = timeout;
        self
    }

    /// Whether an event whose handler timed out waits for at least one [lease](Self::lease) before
    /// its retry. Off by default.
    ///
    /// Turn it on if the handler starts work that outlives it, so that the retry does not overlap that.
    pub fn hold_after_timeout(mut self, holds: bool) -> Self {
        self.settings.holds_after_timeout = holds;
        self
    }

    /// How often the worker looks for events while none is waiting or running. Default 5 s, or the
    /// lease if that is shorter. It is at least 30 ms.
    ///
    /// Raise it to let a database that scales to zero sleep. Events that this process accepts still
    /// start at once, and so do others while PostgreSQL's notifications get through.
    pub fn idle_poll_interval(mut self, interval: Duration) -> Self {
        self.settings.idle_poll_interval = Some(clamp_lease(interval));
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

    /// Calls `hook` once for each attempt, after its result is recorded. Keep it quick.
    pub fn on_outcome(mut self, hook: impl Fn(&AttemptOutcome) + Send + Sync + 'static) -> Self {
        self.settings.hooks.on_outcome = Some(Box::new(hook));
        self
    }

    /// Calls `hook` for each event that this worker makes a dead letter, including one that kept
    /// killing other workers. Keep it quick.
    ///
    /// A crash or a lost connection can come between the commit and the call, so alert on the number of dead letters too.
    pub fn on_dead_letter(
        mut self,
        hook: impl Fn(&AttemptOutcome) + Send + Sync + 'static,
    ) -> Self {
        self.settings.hooks.on_dead_letter = Some(Box::new(hook));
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
        self.start(Until::Stopped)
    }

    /// Runs events until none can start, for a cron job, a serverless function or a test. It returns
    /// once all results are recorded. It also spends up to 5 s on deleting expired rows.
    ///
    /// It does not wait for the time of a retry, nor for events that other workers hold. If this future
    /// is dropped, the worker shuts down in the background.
    ///
    /// # Errors
    /// The database failed or did not answer. A handler's failure is no error here.
    pub async fn run_until_idle(self) -> Result<(), StoreError> {
        self.run_until_idle_within(CENTURY).await.map(drop)
    }

    /// Works like [`run_until_idle`](Self::run_until_idle), but returns within `limit`, such as the time
    /// that a serverless function has left. It returns `false` if the time ran out first.
    ///
    /// No event starts in the last quarter of `limit`. That quarter is the time for
    /// [`Worker::shutdown_within`], so a handler that needs longer is stopped, and its event is handed
    /// back with no attempt spent. Set [`handler_timeout`](Self::handler_timeout) to half of `limit` or
    /// less, so that a handler that never ends does spend its attempts.
    ///
    /// # Errors
    /// The database failed or did not answer. A handler's failure is no error here.
    pub async fn run_until_idle_within(self, limit: Duration) -> Result<bool, StoreError> {
        let (backend, shutdown_time) = (self.settings.backend.clone(), limit / 4);
        let mut worker = StopOnDrop(self.start(Until::Idle));
        let work = async {
            let Ok(ended) = timeout(limit - shutdown_time, &mut worker.0.task).await else {
                worker.0.stop_within(shutdown_time).await;
                return Ok(false);
            };
            ended.map_err(|_| StoreError::new("the worker broke off"))?.map(|()| true)
        };
        tokio::join!(work, timeout(MAX_SWEEP_TIME.min(limit), sweep(&*backend))).0
    }

    fn start(self, until: Until) -> Worker {
        let phase = AssertUnwindSafe(self.settings.phase.clone());
        Worker { task: tokio::spawn(Dispatcher::new(self.settings, until).run()), phase }
    }
}

/// A process that ends or is frozen after its run leaves the back end no time to do this by itself.
async fn sweep(backend: &dyn Backend) {
    let warn = |error: &StoreError| {
        tracing::warn!(target: LOG_TARGET, error = error.to_string(), "deleting expired rows failed");
    };
    while backend.check_current().is_ok()
        && let Ok(true) = backend.sweep().await.inspect_err(warn)
    {}
}

struct StopOnDrop(Worker);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.phase.send_replace(Phase::Stopping);
    }
}

impl fmt::Debug for WorkerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorkerBuilder")
            .field("concurrency", &self.settings.concurrency)
            .finish_non_exhaustive()
    }
}
