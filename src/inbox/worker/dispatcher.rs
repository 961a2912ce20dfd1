//! A worker's loop: it picks up due events, keeps a bounded number running, and frees lapsed ones.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::task::{self, JoinError, JoinSet};
use tokio::time::Instant;

use super::{LOG_TARGET, Settings, attempt};
use crate::inbox::backend::{LapsedRow, Rows};
use crate::inbox::state::State;
use crate::inbox::transition;
use crate::storage::{Owner, StoreError};

/// The longest time between two reads of the schedule. It makes up for a lost wakeup, and finds the
/// leases that other workers have taken since the last read.
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(5);
const ERROR_PAUSE: Duration = Duration::from_millis(500);

pub(super) struct Dispatcher {
    settings: Arc<Settings>,
    /// Each ends with the delay of the retry that it scheduled, if any.
    attempts: JoinSet<Option<Duration>>,
    /// The row of each attempt.
    running: HashMap<task::Id, i64>,
    is_running_suspect: bool,
    next_poll: Instant,
}

impl Dispatcher {
    pub(super) fn new(settings: Settings) -> Self {
        Self {
            settings: Arc::new(settings),
            attempts: JoinSet::new(),
            running: HashMap::new(),
            is_running_suspect: false,
            next_poll: Instant::now(),
        }
    }

    pub(super) async fn run(mut self, stop: Arc<Notify>) {
        let backend = self.settings.backend.clone();
        tokio::select! {
            () = self.dispatch(&stop) => {}
            () = backend.listen() => {}
        }
        while let Some(ended) = self.attempts.join_next_with_id().await {
            self.on_attempt_end(ended);
        }
    }

    async fn dispatch(&mut self, stop: &Notify) {
        let mut wakeups = self.settings.backend.wakeups();
        loop {
            let has_free_place = self.free_places() > 0;
            tokio::select! {
                biased;
                () = stop.notified() => return,
                Some(ended) = self.attempts.join_next_with_id() => self.on_attempt_end(ended),
                Ok(()) = wakeups.changed(), if has_free_place => {}
                () = tokio::time::sleep_until(self.next_poll), if has_free_place => {}
            }
            while let Some(ended) = self.attempts.try_join_next_with_id() {
                self.on_attempt_end(ended);
            }
            wakeups.mark_unchanged();
            if let Err(error) = self.pick_up().await {
                tracing::warn!(target: LOG_TARGET, error = error.to_string(), "picking up events failed");
                self.next_poll = Instant::now();
                tokio::time::sleep(ERROR_PAUSE).await;
            }
        }
    }

    fn free_places(&self) -> usize {
        if self.is_running_suspect { 0 } else { self.settings.concurrency - self.running.len() }
    }

    fn on_attempt_end(&mut self, ended: Result<(task::Id, Option<Duration>), JoinError>) {
        let (task, retry) = ended.unwrap_or_else(|error| {
            // The panic's message is left out, because it may quote the body.
            tracing::error!(target: LOG_TARGET, "an attempt broke off, so its event will run again");
            (error.id(), None)
        });
        self.running.remove(&task);
        self.is_running_suspect = false;
        if let Some(delay) = retry {
            self.next_poll = self.next_poll.min(Instant::now() + delay.min(MAX_POLL_INTERVAL));
        }
    }

    async fn pick_up(&mut self) -> Result<(), StoreError> {
        if Instant::now() >= self.next_poll {
            self.poll_schedule().await?;
        }
        let (backend, owner) = (&self.settings.backend, Owner::unique().to_string());
        let pickups = transition::pickups(
            &owner,
            self.settings.lease,
            self.free_places(),
            self.running.is_empty(),
        );
        for row in backend.pick_up(pickups).await? {
            if row.counters.is_alone {
                self.is_running_suspect = true;
                // The other workers picked up nothing while the suspect waited.
                backend.wake_workers();
            }
            let id = row.id;
            let attempt = attempt::run(self.settings.clone(), owner.clone(), row);
            self.running.insert(self.attempts.spawn(attempt).id(), id);
        }
        Ok(())
    }

    async fn poll_schedule(&mut self) -> Result<(), StoreError> {
        let schedule = self.settings.backend.schedule().await?;
        self.release_lapsed(schedule.lapsed).await?;
        let next_due = schedule.next_due.map(|millis| Duration::from_millis(millis.unsigned_abs()));
        let longest = MAX_POLL_INTERVAL.min(self.settings.lease);
        self.next_poll = Instant::now() + next_due.unwrap_or(longest).min(longest);
        Ok(())
    }

    async fn release_lapsed(&self, mut lapsed: Vec<LapsedRow>) -> Result<(), StoreError> {
        let Settings { backend, retry, .. } = &*self.settings;
        // This worker's own attempts are alive, however late their renewals are.
        lapsed.retain(|row| !self.running.values().any(|id| *id == row.id));
        // Rows with the same counters take the same transition, so a whole crash needs few writes.
        let mut survivors = BTreeMap::<_, Vec<_>>::new();
        for LapsedRow { id, key, counters } in lapsed {
            let lapse = transition::lapse(counters, retry.max_attempts);
            if !lapse.leads_to(State::Dead) {
                survivors.entry((lapse.leads_to(State::Pending), counters)).or_default().push(id);
            } else if backend.apply(Rows::Unlocked(vec![id]), lapse).await? > 0 {
                tracing::error!(target: LOG_TARGET, key, "an event keeps killing or stalling its worker, and is now dead");
            }
        }
        // The suspects come first, so that no worker starts the other rows in between.
        for ((_, counters), ids) in survivors {
            backend
                .apply(Rows::Unlocked(ids), transition::lapse(counters, retry.max_attempts))
                .await?;
        }
        Ok(())
    }
}
