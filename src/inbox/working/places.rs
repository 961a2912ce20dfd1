//! A worker's places, and the call that empties and fills them.
//!
//! One call records the results that are ready, and takes as many new jobs as that leaves places. So
//! nothing is fetched ahead, and a crash repeats no more events than the worker has places.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::attempt::{self, Ended};
use super::leases::Leases;
use super::rota::Rota;
use super::settings::Settings;
use crate::base::{Token, lock};
use crate::handler::shutdown_patience;
use crate::inbox::state::State;
use crate::inbox::tables::{
    Cause, Exchanged, Grain, Lease, Pickup, Queue, Share, TakenJob, Verdict,
};
use crate::storage::{STORE_TIMEOUT, StoreError, millis, within};

/// From this concurrency on, a worker runs the jobs of one call while the database works on another.
/// With fewer places, the second call costs more than that gains.
const SPLIT_CONCURRENCY: usize = 64;
/// The most results, and the most new jobs, in one call.
const MAX_BATCH: usize = 1000;
/// How long to wait for the next of several handlers that have just started, so that quick ones share a commit.
const GATHER_TIME: Duration = Duration::from_micros(100);
const LOCKED_PAUSE: Duration = Duration::from_millis(20);

pub(super) struct Places {
    settings: Arc<Settings>,
    pub(super) rota: Rota,
    /// One for each job that has a place.
    leases: Leases,
    attempts: JoinSet<Ended>,
    ended: Vec<Ended>,
    /// Results whose jobs were locked, and when to send them again.
    locked: Vec<(Instant, Ended)>,
    calls: FuturesUnordered<BoxFuture<'static, Call>>,
    /// How many free places those calls may fill.
    promised: usize,
    #[cfg(feature = "metrics")]
    counters: super::metrics::Counters,
}

/// A call that has been answered, or has failed.
pub(super) struct Call {
    pub(super) pickup: i64,
    pub(super) asked_at: Instant,
    grain: Grain,
    shares: Vec<Share>,
    ended: Vec<Ended>,
    answer: Result<Exchanged, StoreError>,
}

/// What the answer to a call means for the rest of the worker.
#[derive(Default)]
pub(super) struct News {
    pub(super) has_recorded: bool,
    /// A queue has run out of due jobs, or a job will be due later.
    pub(super) needs_survey: bool,
    pub(super) has_suspect: bool,
}

impl Places {
    pub(super) fn new(settings: &Arc<Settings>) -> Self {
        Self {
            settings: settings.clone(),
            rota: Rota::new(settings.concurrency_per_tenant),
            leases: Leases::new(&settings.tables, settings.lease),
            attempts: JoinSet::new(),
            ended: Vec::new(),
            locked: Vec::new(),
            calls: FuturesUnordered::new(),
            promised: 0,
            #[cfg(feature = "metrics")]
            counters: super::metrics::Counters::new(&*settings.tables),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.leases.count() == 0 && self.ended.is_empty() && !self.is_calling()
    }

    pub(super) fn is_calling(&self) -> bool {
        !self.calls.is_empty()
    }

    pub(super) fn holds(&self, lease: Lease) -> bool {
        self.leases.holds(lease)
    }

    /// Replaces the results for jobs that have no place here.
    pub(super) fn set_recovered(&mut self, results: Vec<Ended>) {
        self.ended.retain(|ended| ended.queue.is_some());
        self.ended.extend(results);
    }

    /// Sends the results that are ready, and asks for new jobs if it `may_take` any.
    pub(super) fn exchange(&mut self, may_take: bool) {
        let calls = if self.settings.concurrency < SPLIT_CONCURRENCY { 1 } else { 2 };
        let batch = self.settings.concurrency.div_ceil(calls).min(MAX_BATCH);
        while self.calls.len() < calls {
            let ended: Vec<_> = self.ended.drain(..self.ended.len().min(batch)).collect();
            let in_use = self.leases.count() + self.promised - places_of(&ended);
            let free = if may_take { self.settings.concurrency.saturating_sub(in_use) } else { 0 };
            let shares = self.rota.plan(free.min(batch));
            if ended.is_empty() && shares.is_empty() {
                return;
            }
            self.send(ended, self.settings.grain(), shares);
        }
    }

    /// For a worker that is empty.
    pub(super) fn take_suspect(&mut self, id: i64) {
        let queue = Queue { name: id, tenant: 0 };
        self.send(Vec::new(), Grain::Suspect, vec![Share { queue, size: 1, floor: 0 }]);
    }

    fn send(&mut self, ended: Vec<Ended>, grain: Grain, shares: Vec<Share>) {
        self.promised += growth(&ended, &shares);
        let number = i128::from_be_bytes(Token::unique().0) as i64 / 2;
        let pickup =
            Pickup { number, lease_ms: millis(self.settings.lease), grain, shares: shares.clone() };
        let (settings, asked_at) = (self.settings.clone(), Instant::now());
        self.calls.push(Box::pin(async move {
            let results = ended.iter().map(|ended| ended.result.clone()).collect();
            let answer = settings.unless_stopping(settings.tables.exchange(results, pickup)).await;
            Call { pickup: number, asked_at, grain, shares, ended, answer }
        }));
    }

    /// Waits until a call or an attempt ends, or a locked result may be sent again.
    pub(super) async fn next_change(&mut self) -> Option<Call> {
        let unlocked_at = self.locked.first().map(|locked| locked.0);
        tokio::select! {
            biased;
            Some(call) = self.calls.next() => return Some(call),
            Some(Ok(ended)) = self.attempts.join_next() => self.note_end(ended),
            () = sleep_until(unlocked_at.unwrap_or_else(Instant::now)), if unlocked_at.is_some() => {
                self.ended.extend(self.locked.drain(..).map(|locked| locked.1));
            }
            else => std::future::pending().await,
        }
        self.collect_ended();
        None
    }

    /// Reports the call's results and starts its jobs. If it has failed, its results wait for the next.
    pub(super) async fn receive(&mut self, call: Call) -> Result<News, StoreError> {
        let Call { pickup, asked_at, grain, shares, mut ended, answer } = call;
        self.promised -= growth(&ended, &shares);
        if grain != Grain::Suspect {
            shares.iter().for_each(|share| self.rota.note_end(share.queue, share.size));
        }
        let Exchanged { verdicts, taken } = answer.inspect_err(|_| {
            ended.iter_mut().for_each(|ended| ended.is_in_doubt = true);
            self.ended.append(&mut ended);
        })?;
        let mut news = News::default();
        if grain != Grain::Suspect && !verdicts.iter().any(|verdict| verdict.1 == Verdict::Locked) {
            news.needs_survey =
                self.rota.settle(&shares, taken.iter().map(|job| (job.queue.name, job.due_at)));
        }
        for (index, ended) in ended.into_iter().enumerate() {
            let verdict = verdicts.binary_search_by_key(&index, |verdict| verdict.0).ok();
            self.conclude(ended, verdict.map(|at| verdicts[at].1), &mut news);
        }
        if !taken.is_empty() {
            self.start(taken, pickup, asked_at).await;
            self.gather().await;
        }
        Ok(news)
    }

    fn conclude(&mut self, ended: Ended, verdict: Option<Verdict>, news: &mut News) {
        if verdict == Some(Verdict::Locked) {
            // A job that has no place here is another worker's again.
            self.locked.extend(ended.queue.map(|_| (Instant::now() + LOCKED_PAUSE, ended)));
            return;
        }
        let result = &ended.result;
        self.leases.remove(result.lease);
        if result.order_key.is_some() || matches!(result.cause, Cause::HandBack | Cause::Lapse) {
            self.settings.tables.wake_workers();
        }
        news.has_recorded = true;
        news.needs_survey |= result.delay_ms.is_some();
        news.has_suspect |= result.state == State::Suspect;
        if let Some((outcome, span)) = ended.into_outcome(verdict) {
            let _entered = span.enter();
            outcome.log();
            #[cfg(feature = "metrics")]
            self.counters.count(&outcome);
            outcome.call_hooks(&self.settings.hooks);
        }
    }

    async fn start(&mut self, mut jobs: Vec<TakenJob>, pickup: i64, asked_at: Instant) {
        let settings = self.settings.clone();
        let lease_of = |job: &TakenJob| {
            let event = job.delivery.event.id;
            Lease { event, owner: pickup + event }
        };
        // After a slow answer, others may have taken the jobs. If this fails, they run all the same.
        let mut still_held = None;
        if asked_at.elapsed() > settings.lease / 3 {
            let renew =
                settings.tables.renew(jobs.iter().map(lease_of).collect(), millis(settings.lease));
            still_held = within(STORE_TIMEOUT, renew).await.ok();
        }
        jobs.sort_by_cached_key(|job| (job.due_at, job.delivery.event.id));
        let is_stopping = settings.is_stopping();
        for job in jobs {
            let lease = lease_of(&job);
            self.leases.add(lease, asked_at);
            self.rota.note_start(job.queue, 1);
            if is_stopping || still_held.as_ref().is_some_and(|held| !held.contains(&lease)) {
                self.note_end(Ended::handed_back(&job.progress, lease, Some(job.queue)));
            } else {
                self.attempts.spawn(attempt::run(settings.clone(), job, lease));
            }
        }
    }

    /// tokio's timers are too coarse for this.
    async fn gather(&mut self) {
        let mut last_end = std::time::Instant::now();
        while !self.attempts.is_empty() && last_end.elapsed() < GATHER_TIME {
            let_other_tasks_run().await;
            if self.collect_ended() {
                last_end = std::time::Instant::now();
            }
        }
    }

    /// Returns whether any attempt has ended.
    fn collect_ended(&mut self) -> bool {
        let running = self.attempts.len();
        while let Some(joined) = self.attempts.try_join_next() {
            joined.into_iter().for_each(|ended| self.note_end(ended));
        }
        self.attempts.len() < running
    }

    fn note_end(&mut self, mut ended: Ended) {
        if let Some(sender) = ended.other_sender.take()
            && lock(&self.settings.other_senders).insert(sender.clone())
        {
            tracing::warn!(
                sender,
                "no route is for this sender, so its events wait for another worker"
            );
            self.rota.forget_queues();
        }
        if let Some(queue) = ended.queue {
            self.rota.note_end(queue, 1);
            // The next event in its line can start in the same call.
            if ended.result.order_key.is_some() && ended.outcome.is_some() {
                self.rota.add(queue, ended.result.queued_at, false);
            }
        }
        self.ended.push(ended);
    }

    /// For a worker that has been stopping since `since`. Drops the results that it has tried to record
    /// for too long, and returns whether there were any.
    pub(super) fn give_up_on_results(&mut self, since: Instant) -> bool {
        let patience = shutdown_patience(self.settings.lease);
        let is_overdue = |ended: &mut Ended| ended.ended_at.max(since).elapsed() >= patience;
        let overdue: Vec<_> = self.ended.extract_if(.., is_overdue).collect();
        let has_any = !overdue.is_empty();
        for mut ended in overdue {
            let entry_id = ended.result.lease.event;
            tracing::error!(
                entry_id,
                "a result could not be recorded, so its event will run again"
            );
            ended.is_in_doubt = false;
            self.conclude(ended, Some(Verdict::Gone), &mut News::default());
        }
        has_any
    }
}

/// How many places these results free.
fn places_of(ended: &[Ended]) -> usize {
    ended.iter().filter(|ended| ended.queue.is_some()).count()
}

/// The most that a call adds to the places in use. Its results free theirs only if it takes effect.
fn growth(ended: &[Ended], shares: &[Share]) -> usize {
    shares.iter().map(|share| share.size).sum::<usize>().saturating_sub(places_of(ended))
}

/// Unlike tokio's `yield_now`, this lets another thread take the task over if a handler blocks this one.
async fn let_other_tasks_run() {
    let mut has_waited = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
