//! A worker's places, and the call that empties and fills them.
//!
//! One call records the results that are ready, and takes as many new jobs as that leaves places. So
//! nothing is fetched ahead, and a crash repeats no more events than the worker has places.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, sleep_until};

use super::batches::Batches;
use super::ended::Ended;
use super::leases::Leases;
use super::parking::wait_after;
use super::rota::{Plan, Rota};
use super::rules::Rules;
use super::settings::Settings;
use super::suspects::Refusal;
use crate::base::{Token, lock};
use crate::handler::shutdown_patience;
use crate::inbox::state::State;
use crate::inbox::tables::{
    Cause, Exchanged, Grain, HeldJob, Lease, Pickup, Queue, Room, Share, TakenJob, Verdict,
};
use crate::storage::{STORE_TIMEOUT, StoreError, millis, within};

/// From this many places on, a worker runs the jobs of one call while the database works on another.
/// With fewer places, the second call costs more than that gains.
const SPLIT_PLACES: usize = 64;
/// The most results, and the most new jobs, in one call, unless a single batch has more.
const MAX_CALL: usize = 1000;
const LOCKED_PAUSE: Duration = Duration::from_millis(20);

pub(super) struct Places {
    settings: Arc<Settings>,
    pub(super) rota: Rota,
    pub(super) rules: Arc<Rules>,
    planned_at: Instant,
    /// One for each job that has a place.
    leases: Leases,
    batches: Batches,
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
    plan: Plan,
    ended: Vec<Ended>,
    answer: Result<Exchanged, StoreError>,
}

/// What the answer to a call means for the rest of the worker.
#[derive(Default)]
pub(super) struct News {
    pub(super) has_recorded: bool,
    /// A queue has run out of due jobs, or a job will be due later.
    pub(super) needs_survey: bool,
    /// A job has become a suspect, or the rules or the keys may have changed.
    pub(super) needs_poll: bool,
    pub(super) refusal: Option<Refusal>,
}

impl Places {
    pub(super) fn new(settings: &Arc<Settings>) -> Self {
        Self {
            settings: settings.clone(),
            rota: Rota::new(settings.concurrency_per_tenant),
            rules: Arc::default(),
            planned_at: Instant::now(),
            leases: Leases::new(&settings.tables, settings.lease),
            batches: Batches::new(settings),
            ended: Vec::new(),
            locked: Vec::new(),
            calls: FuturesUnordered::new(),
            promised: 0,
            #[cfg(feature = "metrics")]
            counters: super::metrics::Counters::new(&*settings.tables, &settings.consumer),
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

    /// For a worker that is making no call. Its queues must then be found again.
    pub(super) fn set_rules(&mut self, rules: Rules) {
        self.rules = Arc::new(rules);
        *lock(&self.settings.rules) = self.rules.clone();
        self.rota.forget_queues();
        self.hand_back_gathered();
    }

    /// When a gate opens, so that [`exchange`](Self::exchange) has something new to ask for.
    pub(super) fn next_opening(&self) -> Option<Instant> {
        self.rota.parking.next_opening(self.planned_at)
    }

    /// Sends the results that are ready, and asks for new jobs if it `may_take` any.
    pub(super) fn exchange(&mut self, may_take: bool) {
        self.start_batches(may_take);
        let Settings { concurrency, batch_size, .. } = *self.settings;
        let places = concurrency.saturating_mul(batch_size);
        let calls = if places < SPLIT_PLACES { 1 } else { concurrency.min(2) };
        let most = concurrency.div_ceil(calls).min(MAX_CALL / batch_size).max(1) * batch_size;
        while self.calls.len() < calls {
            let ended: Vec<_> = self.ended.drain(..self.ended.len().min(most)).collect();
            ended.iter().for_each(|ended| self.make_way(ended));
            let in_use =
                self.leases.count() + self.batches.gaps() + self.promised - places_of(&ended);
            let free = if may_take { places.saturating_sub(in_use) } else { 0 };
            self.planned_at = Instant::now();
            let plan = self.rota.plan(self.batches.whole_batches(free.min(most)), self.planned_at);
            if ended.is_empty() && plan.shares.is_empty() {
                return;
            }
            self.send(ended, self.settings.grain(), plan);
        }
    }

    /// Lets the next event in this one's line, or at its gates, start in the call that records it.
    fn make_way(&mut self, ended: &Ended) {
        let delivery = ended.outcome.as_ref().and_then(|(outcome, _)| outcome.delivery());
        let gates = delivery.and_then(|it| self.rules.gates(it.sender(), it.scope(), it.tenant()));
        let Some((queue, gates)) = ended.queue.zip(gates) else { return };
        gates.iter().for_each(|gate| self.rota.parking.free_place(gate, Instant::now()));
        if ended.result.order_key.is_some() {
            self.rota.add(queue, gates, ended.result.queued_at, false);
        }
    }

    /// For a worker that is empty.
    pub(super) fn take_suspect(&mut self, job: &HeldJob) {
        let share =
            Share { queue: Queue { name: job.event.id, tenant: job.queue }, size: 1, floor: 0 };
        let plan = Plan::new(vec![share], self.rules.gates_of(&job.event).iter());
        self.send(Vec::new(), Grain::Suspect, plan);
    }

    fn send(&mut self, ended: Vec<Ended>, grain: Grain, plan: Plan) {
        self.promised += growth(&ended, &plan.shares);
        let (settings, asked_at) = (self.settings.clone(), Instant::now());
        let number = i128::from_be_bytes(Token::unique().0) as i64 / 2;
        let pickup = Pickup {
            consumer: settings.consumer.clone(),
            revision: self.rules.revision.unwrap_or_default(),
            number,
            lease_ms: millis(settings.lease),
            grain,
            shares: plan.shares.clone(),
            passages: plan.passages.clone(),
        };
        self.calls.push(Box::pin(async move {
            let results = ended.iter().map(|ended| ended.result.clone()).collect();
            let answer = settings.unless_stopping(settings.tables.exchange(results, pickup)).await;
            Call { pickup: number, asked_at, grain, plan, ended, answer }
        }));
    }

    /// Waits until a call or an attempt ends, or a locked result may be sent again.
    pub(super) async fn next_change(&mut self) -> Option<Call> {
        let unlocked_at = self.locked.first().map(|locked| locked.0);
        tokio::select! {
            biased;
            Some(call) = self.calls.next() => return Some(call),
            results = self.batches.next_change() => self.note_ends(results),
            () = sleep_until(unlocked_at.unwrap_or_else(Instant::now)), if unlocked_at.is_some() => {
                self.ended.extend(self.locked.drain(..).map(|locked| locked.1));
            }
        }
        self.start_batches(true);
        None
    }

    /// Reports the call's results and starts its jobs. If it has failed, its results wait for the next.
    pub(super) async fn receive(&mut self, call: Call) -> Result<News, StoreError> {
        let Call { pickup, asked_at, grain, plan, mut ended, answer } = call;
        self.promised -= growth(&ended, &plan.shares);
        if grain != Grain::Suspect {
            plan.shares.iter().for_each(|share| self.rota.note_end(share.queue, share.size));
        }
        let Exchanged { verdicts, has_other_rules, rooms, taken } = answer.inspect_err(|_| {
            ended.iter_mut().for_each(|ended| ended.is_in_doubt = true);
            self.ended.append(&mut ended);
        })?;
        let mut news = News { needs_poll: has_other_rules, ..News::default() };
        if grain == Grain::Suspect {
            news.refusal = taken.is_empty().then(|| refusal(plan.shares[0].queue.name, &rooms));
        } else if !verdicts.iter().any(|verdict| verdict.1 == Verdict::Locked) {
            let taken = taken.iter().map(|job| (job.queue.name, job.due_at));
            news.needs_survey = self.rota.settle(&plan, &rooms, taken);
        }
        for (index, ended) in ended.into_iter().enumerate() {
            let verdict = verdicts.binary_search_by_key(&index, |verdict| verdict.0).ok();
            self.conclude(ended, verdict.map(|at| verdicts[at].1), &mut news);
        }
        if !taken.is_empty() {
            self.start(taken, pickup, asked_at).await;
            if !rooms.is_empty() {
                self.batches.hurry();
            }
            let results = self.batches.await_quick_ones().await;
            self.note_ends(results);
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
        news.needs_poll |= result.state == State::Suspect || result.cause == Cause::HandBack;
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
        for job in jobs {
            let lease = lease_of(&job);
            self.leases.add(lease, asked_at);
            self.rota.note_start(job.queue, 1);
            if still_held.as_ref().is_some_and(|held| !held.contains(&lease)) {
                self.note_end(Ended::handed_back(&job.progress, lease, Some(job.queue)));
            } else {
                self.batches.add(job, lease, asked_at);
            }
        }
        self.start_batches(true);
    }

    fn start_batches(&mut self, may_come: bool) {
        match self.settings.is_stopping() {
            true => self.hand_back_gathered(),
            false => self.batches.start(may_come),
        }
    }

    fn hand_back_gathered(&mut self) {
        let results = self.batches.hand_back();
        self.note_ends(results);
    }

    fn note_ends(&mut self, results: Vec<Ended>) {
        results.into_iter().for_each(|ended| self.note_end(ended));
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

fn refusal(suspect: i64, rooms: &[Room]) -> Refusal {
    let shut = rooms.iter().filter(|room| room.starts == 0).max_by_key(|room| wait_after(**room));
    let room = shut.copied().unwrap_or(Room { starts: 0, wait_ms: None });
    Refusal {
        suspect,
        retry_at: Instant::now() + wait_after(room),
        is_for_rate: room.wait_ms.is_some(),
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
