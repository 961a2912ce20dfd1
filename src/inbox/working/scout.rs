//! Finds the queues that have due jobs for a worker. It only reads, so it holds up no delivery.
//!
//! A survey reads the first job of every queue, which is quick unless there are thousands. Then it is
//! done for only a tenth of the time, and in between a glance at the newest events finds most new work.

use std::time::Duration;

use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep, sleep_until};

use super::rules::Rules;
use super::settings::{ERROR_PAUSE, POLL_INTERVAL, Settings};
use crate::base::lock;
use crate::inbox::search;
use crate::inbox::state::EntryState;
use crate::inbox::tables::{Grain, Head};
use crate::inbox::time::duration;
use crate::storage::{CENTURY, StoreError};

const PAGE: i64 = 1000;
/// The pause after a survey, as a multiple of the time that it took.
const PAUSE_FACTOR: u32 = 9;
/// Lets the wakeups of many deliveries share one read.
const MIN_PAUSE: Duration = Duration::from_millis(5);
/// Bounds the memory of a worker for which each event is a queue.
const MAX_SINGLE_EVENTS: usize = 10_000;

/// The first jobs of some of the worker's queues, due or not. It is sent also if a wakeup led to none.
pub(super) type Report = Result<Vec<Head>, StoreError>;

/// A pass over all queues, a page at a time.
pub(super) struct Survey {
    start: Option<i64>,
    due_found: usize,
    limited_found: usize,
}

impl Survey {
    pub(super) fn new() -> Self {
        Self { start: Some(i64::MIN), due_found: 0, limited_found: 0 }
    }

    pub(super) async fn next_page(&mut self, settings: &Settings) -> Option<Report> {
        let (grain, start) = (settings.grain(), self.start.take()?);
        Some(heads_from(start, settings).await.map(|mut heads| {
            let last = heads.iter().map(|head| head.queue.name).max();
            let has_more = heads.len() as i64 == PAGE;
            let rules = lock(&settings.rules).clone();
            heads.retain(|head| settings.takes(&head.event) && self.keeps(head, &rules, grain));
            let has_enough = grain == Grain::Event && self.due_found >= MAX_SINGLE_EVENTS;
            self.start = last.filter(|_| has_more && !has_enough).and_then(|it| it.checked_add(1));
            heads
        }))
    }

    /// Events that are held back must not fill the survey before it has reached the others.
    fn keeps(&mut self, head: &Head, rules: &Rules, grain: Grain) -> bool {
        let Some(gates) = rules.gates_of(&head.event) else { return false };
        let found = if gates.is_empty() { &mut self.due_found } else { &mut self.limited_found };
        *found += usize::from(head.due_at <= head.read_at);
        grain != Grain::Event || *found <= MAX_SINGLE_EVENTS
    }
}

/// Where each event is a queue, a search leads past the events of other workers.
async fn heads_from(mut start: i64, settings: &Settings) -> Report {
    let (tables, grain) = (&*settings.tables, settings.grain());
    if grain == Grain::Event {
        let (pending, after) = (settings.only.clone().state(EntryState::Pending), start.max(1) - 1);
        let found = search::ids(tables, &pending.consumer(&*settings.consumer), after, 1).await?;
        let [first] = found[..] else { return Ok(Vec::new()) };
        start = first;
    }
    tables.heads(&settings.consumer, grain, Some(start), PAGE).await
}

async fn glance(settings: &Settings) -> Report {
    settings.tables.heads(&settings.consumer, settings.grain(), None, PAGE).await
}

/// Reads after each wakeup and each of the worker's `requests`, and when a job comes due. It never returns.
pub(super) async fn run(settings: &Settings, requests: &Notify, reports: mpsc::Sender<Report>) {
    let mut wakeups = settings.tables.wakeups();
    let never = || Instant::now() + CENTURY;
    let (mut wanted_at, mut allowed_at) = (never(), Instant::now());
    loop {
        let is_woken = tokio::select! {
            biased;
            Ok(()) = wakeups.changed() => true,
            () = requests.notified() => false,
            () = sleep_until(wanted_at.max(allowed_at)) => false,
        };
        wanted_at = Instant::now();
        if wanted_at >= allowed_at {
            let (mut survey, mut took, mut pages) = (Survey::new(), Duration::ZERO, 0);
            wanted_at = never();
            while let (started, Some(report)) = (Instant::now(), survey.next_page(settings).await) {
                took += started.elapsed();
                let waits = report.iter().flatten().map(|head| head.due_at - head.read_at);
                let next_due = waits.filter(|wait| *wait > 0).min().map(duration);
                let next = if report.is_ok() { next_due } else { Some(ERROR_PAUSE) };
                wanted_at = next.map_or(wanted_at, |wait| wanted_at.min(Instant::now() + wait));
                if is_woken || !report.as_ref().is_ok_and(Vec::is_empty) {
                    _ = reports.send(report).await;
                }
                pages += 1;
                // The newest events need not wait for the end of a long survey.
                if pages == 1 && survey.start.is_some() {
                    _ = reports.send(glance(settings).await).await;
                }
            }
            allowed_at = Instant::now() + POLL_INTERVAL.min(took * PAUSE_FACTOR);
        } else if is_woken {
            _ = reports.send(glance(settings).await).await;
        } else {
            continue;
        }
        sleep(MIN_PAUSE).await;
    }
}
