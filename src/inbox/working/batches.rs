//! Gathers a worker's jobs into batches, and runs a handler for each. Most workers have batches of one.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::attempt;
use super::ended::Ended;
use super::settings::Settings;
use crate::base::yield_once;
use crate::inbox::tables::{Lease, TakenJob};

/// How long to wait for the next of several handlers that have just started, so that quick ones share a commit.
const GATHER_TIME: Duration = Duration::from_micros(100);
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

    /// Waits until a handler ends or a batch is due to start, and returns the results that are ready.
    pub(super) async fn next_change(&mut self) -> Vec<Ended> {
        let (can_start, mut results) = (self.can_start(), Vec::new());
        tokio::select! {
            biased;
            Some(Ok(ended)) = self.running.join_next() => self.note_end(ended, &mut results),
            () = sleep_until(self.start_at), if can_start => {}
            else => std::future::pending().await,
        }
        self.collect(&mut results);
        results
    }

    /// Returns the results of the handlers that end right away. tokio's timers are too coarse for this.
    pub(super) async fn await_quick_ones(&mut self) -> Vec<Ended> {
        let (mut last_end, mut results) = (std::time::Instant::now(), Vec::new());
        while !self.running.is_empty() && last_end.elapsed() < GATHER_TIME {
            yield_once().await;
            if self.collect(&mut results) {
                last_end = std::time::Instant::now();
            }
        }
        results
    }

    /// Returns whether any handler has ended.
    fn collect(&mut self, results: &mut Vec<Ended>) -> bool {
        let before = results.len();
        while let Some(Ok(ended)) = self.running.try_join_next() {
            self.note_end(ended, results);
        }
        results.len() > before
    }

    fn note_end(&mut self, ended: Vec<Ended>, results: &mut Vec<Ended>) {
        self.gaps -= self.settings.batch_size - ended.len();
        results.extend(ended);
    }
}
