//! Gathers a worker's jobs into batches, and runs a handler for each. Most workers have batches of one.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::attempt;
use super::ended::Ended;
use super::settings::Settings;
use crate::inbox::tables::{Lease, TakenJob};

const MAX_LIMITED_WAIT: Duration = Duration::from_millis(500);

pub(super) struct Batches {
    settings: Arc<Settings>,
    gathered: VecDeque<(TakenJob, Lease)>,
    /// When those start, although they are too few for a batch.
    start_at: Instant,
    running: JoinSet<Vec<Ended>>,
    /// How many places the running batches have left empty.
    gaps: usize,
}

impl Batches {
    pub(super) fn new(settings: &Arc<Settings>) -> Self {
        let (gathered, running) = Default::default();
        Self { settings: settings.clone(), gathered, start_at: Instant::now(), running, gaps: 0 }
    }

    pub(super) fn gaps(&self) -> usize {
        self.gaps
    }

    /// How many of `places` to fill, so that no batch starts short while jobs are waiting.
    pub(super) fn whole_batches(&self, places: usize) -> usize {
        places.saturating_sub((places + self.gathered.len()) % self.settings.batch_size)
    }

    pub(super) fn is_running(&self) -> bool {
        !self.running.is_empty()
    }

    pub(super) fn add(&mut self, job: TakenJob, lease: Lease, taken_at: Instant) {
        if self.gathered.len().is_multiple_of(self.settings.batch_size) {
            self.start_at = taken_at + self.settings.max_wait;
        }
        self.gathered.push_back((job, lease));
    }

    /// For jobs that a limit has let through. A long wait would bunch their starts beyond its rate.
    pub(super) fn hurry(&mut self) {
        self.start_at = self.start_at.min(Instant::now() + MAX_LIMITED_WAIT);
    }

    /// Starts the full batches, and the rest if their time is up or no more jobs `may_come`.
    pub(super) fn start(&mut self, may_come: bool) {
        let size = self.settings.batch_size;
        while self.can_start()
            && (self.gathered.len() >= size || !may_come || self.start_at <= Instant::now())
        {
            let jobs: Vec<_> = self.gathered.drain(..size.min(self.gathered.len())).collect();
            self.gaps += size - jobs.len();
            self.running.spawn(attempt::run(self.settings.clone(), jobs));
        }
    }

    fn can_start(&self) -> bool {
        !self.gathered.is_empty() && self.running.len() < self.settings.concurrency
    }

    /// The results that give up the jobs that have not started.
    pub(super) fn hand_back(&mut self) -> Vec<Ended> {
        let hand_back =
            |(job, lease): (TakenJob, _)| Ended::handed_back(&job.progress, lease, Some(job.queue));
        self.gathered.drain(..).map(hand_back).collect()
    }

    /// Waits until a handler ends and returns its results, or until a batch is due to start.
    pub(super) async fn next_change(&mut self) -> Vec<Ended> {
        let can_start = self.can_start();
        tokio::select! {
            biased;
            Some(Ok(results)) = self.running.join_next() => self.note_end(results),
            () = sleep_until(self.start_at), if can_start => Vec::new(),
            else => std::future::pending().await,
        }
    }

    /// The results of a handler that has ended.
    pub(super) fn take_ended(&mut self) -> Option<Vec<Ended>> {
        let results = self.running.try_join_next()?.ok()?;
        Some(self.note_end(results))
    }

    fn note_end(&mut self, results: Vec<Ended>) -> Vec<Ended> {
        self.gaps -= self.settings.batch_size - results.len();
        results
    }
}
