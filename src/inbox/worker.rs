//! Picks up due events and keeps a bounded number of attempts running.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::task::{self, JoinError, JoinHandle, JoinSet};
use tokio::time::Instant;

use super::attempt::{DEFAULT_MAX_ATTEMPTS, Handler, Plan};
use super::backend::{Backend, Lease};
use crate::handler::{DEFAULT_LEASE, clamp_lease};
use crate::storage::{Owner, StoreError};

/// Covers a notice that was lost, and leases that other workers took since the last look.
const IDLE_CHECK: Duration = Duration::from_secs(5);
const ERROR_PAUSE: Duration = Duration::from_millis(500);

/// Describes a [`Worker`]. Made by [`Inbox::worker`](super::Inbox::worker).
#[must_use = "a worker does nothing until `spawn` is called"]
pub struct WorkerBuilder {
    plan: Plan,
    concurrency: usize,
}

impl WorkerBuilder {
    pub(super) fn new(backend: Arc<dyn Backend>, handler: Handler) -> Self {
        let plan = Plan {
            backend,
            handler,
            lease: DEFAULT_LEASE,
            handler_timeout: Duration::from_secs(3600),
            max_attempts: DEFAULT_MAX_ATTEMPTS,
            first_backoff: Duration::from_secs(1),
            max_backoff: Duration::from_secs(3600),
        };
        Self { plan, concurrency: 8 }
    }

    /// How many events run at once. Default 8, and at least 1.
    pub fn concurrency(mut self, events: usize) -> Self {
        self.concurrency = events.max(1);
        self
    }

    /// How long an event stays taken after its process dies. It is renewed while the handler runs.
    /// Default 20 s, and at least 30 ms.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.plan.lease = clamp_lease(lease);
        self
    }

    /// When a handler is stopped, which counts as its error. Default 1 hour.
    pub fn handler_timeout(mut self, timeout: Duration) -> Self {
        self.plan.handler_timeout = timeout;
        self
    }

    /// After how many failures an event is a dead letter. Default 20, which takes 4 to 8 hours.
    pub fn max_attempts(mut self, attempts: u32) -> Self {
        self.plan.max_attempts = attempts.max(1).into();
        self
    }

    /// The wait after a handler's first error, which doubles with each further one up to `max`.
    /// Each wait is cut at random by up to half. Default 1 s and 1 hour.
    pub fn backoff(mut self, first: Duration, max: Duration) -> Self {
        (self.plan.first_backoff, self.plan.max_backoff) = (first, max);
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
        let dispatcher = Dispatcher {
            plan: Arc::new(self.plan),
            concurrency: self.concurrency,
            attempts: JoinSet::new(),
            running: HashMap::new(),
            runs_suspect: false,
            next_survey: Instant::now(),
        };
        Worker { task: tokio::spawn(dispatcher.run(stop.clone())), stop }
    }
}

impl fmt::Debug for WorkerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorkerBuilder")
            .field("concurrency", &self.concurrency)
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
    /// Picks up nothing more, and waits until the running events are settled.
    pub async fn shutdown(self) {
        self.stop.notify_one();
        _ = self.task.await;
    }
}

struct Dispatcher {
    plan: Arc<Plan>,
    concurrency: usize,
    /// Each ends with the delay of the retry that it scheduled, if any.
    attempts: JoinSet<Option<Duration>>,
    running: HashMap<task::Id, i64>,
    runs_suspect: bool,
    next_survey: Instant,
}

impl Dispatcher {
    async fn run(mut self, stop: Arc<Notify>) {
        let backend = self.plan.backend.clone();
        tokio::select! {
            () = self.dispatch(&stop) => {}
            () = backend.listen() => {}
        }
        while self.attempts.join_next().await.is_some() {}
    }

    async fn dispatch(&mut self, stop: &Notify) {
        let mut changes = self.plan.backend.changes();
        loop {
            let has_room = self.room() > 0;
            tokio::select! {
                biased;
                () = stop.notified() => return,
                Some(ended) = self.attempts.join_next_with_id() => self.note_end(ended),
                Ok(()) = changes.changed(), if has_room => {}
                () = tokio::time::sleep_until(self.next_survey), if has_room => {}
            }
            while let Some(ended) = self.attempts.try_join_next_with_id() {
                self.note_end(ended);
            }
            changes.mark_unchanged();
            if let Err(error) = self.pick_up().await {
                tracing::warn!(error = error.to_string(), "picking up events failed");
                self.next_survey = Instant::now();
                tokio::time::sleep(ERROR_PAUSE).await;
            }
        }
    }

    fn room(&self) -> usize {
        if self.runs_suspect { 0 } else { self.concurrency - self.running.len() }
    }

    fn note_end(&mut self, ended: Result<(task::Id, Option<Duration>), JoinError>) {
        let (task, retry) = ended.unwrap_or_else(|error| (error.id(), None));
        self.running.remove(&task);
        self.runs_suspect = false;
        if let Some(delay) = retry {
            self.next_survey = self.next_survey.min(Instant::now() + delay.min(IDLE_CHECK));
        }
    }

    async fn pick_up(&mut self) -> Result<(), StoreError> {
        if Instant::now() >= self.next_survey {
            self.survey().await?;
        }
        let (owner, room) =
            (Owner::unique().to_string(), self.room().try_into().unwrap_or(i64::MAX));
        let backend = &self.plan.backend;
        for taken in
            backend.take(owner.clone(), self.plan.lease, room, self.running.is_empty()).await?
        {
            if taken.is_alone {
                self.runs_suspect = true;
                // The other workers held back for it.
                backend.announce();
            }
            let id = taken.id;
            let attempt = self.plan.clone().attempt(Lease { id, owner: owner.clone() }, taken);
            self.running.insert(self.attempts.spawn(attempt).id(), id);
        }
        Ok(())
    }

    async fn survey(&mut self) -> Result<(), StoreError> {
        let running = self.running.values().copied().collect();
        let survey = self.plan.backend.survey(self.plan.max_attempts, running).await?;
        for key in survey.died {
            tracing::error!(key, "an event keeps killing or stalling its worker, and is now dead");
        }
        let next_due = survey.next_due.map(|millis| Duration::from_millis(millis.unsigned_abs()));
        self.next_survey =
            Instant::now() + next_due.unwrap_or(IDLE_CHECK).min(IDLE_CHECK).min(self.plan.lease);
        Ok(())
    }
}
