//! A worker's loop. Each turn is one call, which records the results that are ready and takes as many
//! new jobs as that leaves places. So nothing is fetched ahead, and a crash repeats no more events than
//! the worker has places.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use tokio::sync::{Notify, mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use super::attempt::{self, Ended};
use super::leases::Leases;
use super::recovery::{Recovery, lease_of};
use super::rota::Rota;
use super::scout::{self, Report, Survey};
use super::settings::{ERROR_PAUSE, POLL_INTERVAL, Phase, Settings};
use super::suspects::{Step, SuspectTurns};
use crate::base::{Token, lock};
use crate::handler::shutdown_patience;
use crate::inbox::state::State;
use crate::inbox::tables::{Cause, Grain, HeldJob, Lease, Pickup, Share, TakenJob, Verdict};
use crate::storage::{STORE_TIMEOUT, StoreError, millis, within};

/// The most results, and the most new jobs, in one call.
const MAX_BATCH: usize = 1000;
const LOCKED_PAUSE: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Until {
    Stopped,
    Idle,
}

pub(super) struct Dispatcher {
    settings: Arc<Settings>,
    until: Until,
    /// One for each place that is in use.
    leases: Leases,
    attempts: JoinSet<Ended>,
    ended: Vec<Ended>,
    /// Results whose jobs were locked, and when to send them again.
    locked: Vec<(Instant, Ended)>,
    rota: Rota,
    recovery: Recovery,
    suspects: SuspectTurns,
    reports: mpsc::Receiver<Report>,
    survey_requests: Arc<Notify>,
    next_poll: Instant,
    /// Whether no job has been seen since the last poll.
    is_quiet: bool,
    is_dormant: watch::Sender<bool>,
    /// Whether all queues were surveyed after the last job was taken or freed.
    has_looked_everywhere: bool,
    /// Why the worker has not done all that it should have.
    error: Option<StoreError>,
    #[cfg(feature = "metrics")]
    counters: super::metrics::Counters,
}

impl Dispatcher {
    pub(super) async fn run(settings: Settings, until: Until) -> Result<(), StoreError> {
        let (settings, (reporter, reports)) = (Arc::new(settings), mpsc::channel(4));
        let (survey_requests, is_dormant) = (Arc::new(Notify::new()), watch::Sender::new(false));
        let dispatcher = Self {
            settings: settings.clone(),
            until,
            leases: Leases::new(&settings.tables, settings.lease),
            attempts: JoinSet::new(),
            ended: Vec::new(),
            locked: Vec::new(),
            rota: Rota::new(settings.concurrency_per_tenant),
            recovery: Recovery::default(),
            suspects: SuspectTurns::new(),
            reports,
            survey_requests: survey_requests.clone(),
            next_poll: Instant::now(),
            is_quiet: false,
            is_dormant: is_dormant.clone(),
            has_looked_everywhere: false,
            error: None,
            #[cfg(feature = "metrics")]
            counters: super::metrics::Counters::new(&*settings.tables),
        };
        let lasts = until == Until::Stopped;
        #[cfg(feature = "metrics")]
        let gauges = super::metrics::keep_gauges(&*settings.tables, &is_dormant);
        #[cfg(not(feature = "metrics"))]
        let gauges = std::future::pending();
        tokio::select! {
            biased;
            result = dispatcher.dispatch() => result,
            () = scout::run(&settings, &survey_requests, reporter) => Ok(()),
            () = settings.tables.listen(settings.idle_poll_interval.is_none()), if lasts => Ok(()),
            () = gauges, if lasts => Ok(()),
        }
    }

    async fn dispatch(mut self) -> Result<(), StoreError> {
        let (settings, mut give_up_at) = (self.settings.clone(), None);
        while !settings.is_stopping() || self.leases.count() > 0 {
            let patience = async {
                settings.reaches(Phase::Stopping).await;
                let limit = || Instant::now() + shutdown_patience(settings.lease);
                sleep_until(*give_up_at.get_or_insert_with(limit)).await;
            };
            let turn = tokio::select! {
                biased;
                turn = self.turn() => Some(turn),
                () = patience => None,
            };
            match turn {
                Some(Ok(true)) => {}
                Some(Ok(false)) => self.wait().await,
                Some(Err(error)) => {
                    self.note_failure(error);
                    sleep(ERROR_PAUSE).await;
                }
                None => self.give_up_on_results(),
            }
            // The time runs only while the same results keep failing.
            if self.locked.is_empty() && !self.ended.iter().any(|ended| ended.is_in_doubt) {
                give_up_at = None;
            }
            self.gather().await;
        }
        if self.recovery.is_in_doubt()
            && let Err(error) = within(STORE_TIMEOUT, self.undo_unanswered_pickups()).await
        {
            tracing::warn!(error = error.to_string(), "handing back the events of a failed pickup failed");
        }
        self.error.map_or(Ok(()), Err)
    }

    /// Returns `false` if there was nothing to do.
    async fn turn(&mut self) -> Result<bool, StoreError> {
        if self.settings.is_stopping() {
            return self.exchange(self.settings.grain(), Vec::new()).await;
        }
        if Instant::now() >= self.next_poll {
            self.poll().await?;
        }
        let is_empty = self.leases.count() == 0 && self.ended.is_empty();
        if is_empty && self.suspects.end_run() {
            self.poll().await?;
        }
        match self.suspects.step(is_empty) {
            Some(Step::Run(id)) => return self.run_suspect(id).await,
            Some(Step::Reserve(id, time)) => {
                self.suspects.reserved(self.settings.tables.reserve_suspect(id, millis(time)).await?);
            }
            None => {}
        }
        let freed = self.ended.iter().take(MAX_BATCH).filter(|ended| ended.queue.is_some()).count();
        let places = (self.settings.concurrency + freed).saturating_sub(self.leases.count());
        let places = if self.suspects.blocks_pickups() { 0 } else { places.min(MAX_BATCH) };
        let shares = self.rota.plan(places);
        if self.exchange(self.settings.grain(), shares).await? {
            return Ok(true);
        }
        match self.suspects.next() {
            _ if !is_empty => Ok(false),
            // The other events need no turn if none is waiting.
            Some(id) => self.run_suspect(id).await,
            None if self.until == Until::Idle => self.look_everywhere().await,
            None => Ok(false),
        }
    }

    /// Waits until there may be something to do.
    async fn wait(&mut self) {
        let is_stopping = self.settings.is_stopping();
        let timers = [Some(self.next_poll), self.suspects.next_change()].into_iter().flatten();
        let wake_at = timers.filter(|_| !is_stopping).chain(self.locked.iter().map(|it| it.0)).min();
        tokio::select! {
            biased;
            Some(Ok(ended)) = self.attempts.join_next() => self.note_end(ended),
            Some(report) = self.reports.recv() => self.read(report),
            () = self.settings.reaches(Phase::Stopping), if !is_stopping => {}
            () = sleep_until(wake_at.unwrap_or(self.next_poll)), if wake_at.is_some() => {}
        }
    }

    /// Collects what is ready. Handlers that never wait get time to end, so that they share a commit.
    async fn gather(&mut self) {
        while !self.attempts.is_empty() {
            let running = self.attempts.len();
            let_other_tasks_run().await;
            while let Some(joined) = self.attempts.try_join_next() {
                joined.into_iter().for_each(|ended| self.note_end(ended));
            }
            if self.attempts.len() == running {
                break;
            }
        }
        while let Ok(report) = self.reports.try_recv() {
            self.read(report);
        }
        let now = Instant::now();
        self.ended.extend(self.locked.extract_if(.., |it| it.0 <= now).map(|it| it.1));
    }

    fn note_end(&mut self, mut ended: Ended) {
        if let Some(sender) = ended.other_sender.take()
            && lock(&self.settings.other_senders).insert(sender.clone())
        {
            tracing::warn!(sender, "no route is for this sender, so its events wait for another worker");
            self.rota.forget_queues();
        }
        if let Some(queue) = ended.queue {
            self.rota.note_end(queue);
            // The next event in its line can start in the same call.
            if ended.result.order_key.is_some() && ended.outcome.is_some() {
                self.rota.add(queue, ended.result.queued_at, false);
            }
        }
        self.ended.push(ended);
    }

    fn read(&mut self, report: Report) {
        let mut heads = match report {
            Ok(heads) => heads,
            Err(error) => return self.note_failure(error),
        };
        // Another worker may take a new event and die, so the leases matter again.
        self.is_quiet = false;
        self.poll_within(self.settings.lease);
        heads.retain(|head| head.due_at <= head.read_at && self.settings.takes(&head.event));
        heads.sort_by_key(|head| (head.due_at, head.event.id));
        for head in heads {
            self.rota.add(head.queue, head.due_at, self.settings.grain() != Grain::Event);
        }
    }

    /// Returns `false` if there was nothing to record and nothing to ask for.
    async fn exchange(&mut self, grain: Grain, shares: Vec<Share>) -> Result<bool, StoreError> {
        let count = self.ended.len().min(MAX_BATCH);
        if count == 0 && shares.is_empty() {
            return Ok(false);
        }
        let results = self.ended[..count].iter().map(|ended| ended.result.clone()).collect();
        let (owner, asked_at) = (i128::from_be_bytes(Token::unique().0) as i64, Instant::now());
        let pickup = Pickup { owner, lease_ms: millis(self.settings.lease), grain, shares: shares.clone() };
        let exchanged = self.settings.tables.exchange(results, pickup).await.inspect_err(|_| {
            self.ended[..count].iter_mut().for_each(|ended| ended.is_in_doubt = true);
            self.recovery.note_unanswered_pickup(owner);
        })?;
        if self.recovery.note_duration(asked_at.elapsed()) {
            self.poll_within(Duration::ZERO);
        }
        let is_cut_short = exchanged.verdicts.iter().any(|verdict| verdict.1 == Verdict::Locked);
        let taken = exchanged.taken.iter().map(|job| (job.queue.name, job.was_due));
        if grain != Grain::Suspect && !is_cut_short && self.rota.settle(&shares, taken) {
            self.survey_requests.notify_one();
        }
        let mut verdicts = vec![None; count];
        exchanged.verdicts.iter().for_each(|(index, verdict)| verdicts[*index] = Some(*verdict));
        let recorded: Vec<_> = self.ended.drain(..count).zip(verdicts).collect();
        recorded.into_iter().for_each(|(ended, verdict)| self.conclude(ended, verdict));
        self.start(exchanged.taken, owner, grain == Grain::Suspect, asked_at).await;
        Ok(true)
    }

    fn conclude(&mut self, ended: Ended, verdict: Option<Verdict>) {
        if verdict == Some(Verdict::Locked) {
            // Someone is at work on a job that this worker does not hold.
            self.locked.extend(ended.queue.map(|_| (Instant::now() + LOCKED_PAUSE, ended)));
            return;
        }
        let result = &ended.result;
        self.leases.remove(result.lease);
        if result.order_key.is_some() || matches!(result.cause, Cause::HandBack | Cause::Lapse) {
            self.settings.tables.wake_workers();
        } else if result.delay_ms.is_some() {
            self.survey_requests.notify_one();
        }
        if result.state == State::Suspect {
            self.poll_within(Duration::ZERO);
        }
        self.has_looked_everywhere = false;
        if let Some((outcome, span)) = ended.into_outcome(verdict) {
            let _entered = span.enter();
            outcome.log();
            #[cfg(feature = "metrics")]
            self.counters.count(&outcome);
            outcome.call_hooks(&self.settings.hooks);
        }
    }

    async fn start(&mut self, mut jobs: Vec<TakenJob>, owner: i64, is_alone: bool, asked_at: Instant) {
        let lease_of = |job: &TakenJob| Lease { event: job.delivery.event.id, owner };
        // After a slow answer, others may have taken the jobs. If this fails, they run all the same.
        let mut still_held = None;
        if !jobs.is_empty() && asked_at.elapsed() > self.settings.lease / 3 {
            let renew = self.settings.tables.renew(jobs.iter().map(lease_of).collect(), millis(self.settings.lease));
            still_held = within(STORE_TIMEOUT, renew).await.ok();
        }
        jobs.sort_by_key(|job| (job.was_due, job.delivery.event.id));
        for job in jobs {
            self.leases.add(lease_of(&job), asked_at);
            self.rota.note_start(job.queue);
            if self.settings.is_stopping() || still_held.as_ref().is_some_and(|held| !held.contains(&lease_of(&job))) {
                self.note_end(Ended::handed_back(&job, owner, is_alone));
            } else {
                self.attempts.spawn(attempt::run(self.settings.clone(), job, owner, is_alone));
            }
        }
    }

    async fn run_suspect(&mut self, id: i64) -> Result<bool, StoreError> {
        self.exchange(Grain::Suspect, vec![Share { name: id, size: 1, floor: 0 }]).await?;
        self.suspects.picked_up(self.leases.count() > 0);
        Ok(true)
    }

    /// Reads the leases and the suspects of all workers.
    async fn poll(&mut self) -> Result<(), StoreError> {
        self.is_dormant.send_replace(false);
        let (settings, started) = (self.settings.clone(), Instant::now());
        let mut jobs = settings.tables.held_jobs().await?;
        self.recovery.note_duration(started.elapsed());
        let handed_back = self.recovery.hand_back(&jobs);
        // Only one worker at a time runs a suspect. A lease that has lapsed holds nothing back.
        let is_taken = |job: &HeldJob| job.owner.is_some() && job.is_alone && job.due_at > job.read_at;
        let may_run_suspect = !jobs.iter().any(is_taken);
        // A worker must not judge another's events by its own limits.
        jobs.retain(|job| job.state == State::Erased || settings.takes(&job.event));
        let is_idle = std::mem::replace(&mut self.is_quiet, jobs.is_empty()) && jobs.is_empty();
        let suspects: Vec<_> = jobs.extract_if(.., |job| job.state == State::Suspect).collect();
        let first_suspect = suspects.iter().map(|job| job.event.id).min();
        self.suspects.set_next(first_suspect.filter(|_| may_run_suspect));

        // This worker's own attempts are alive, however late their renewals are.
        let is_ours = |lease| self.leases.holds(lease) || handed_back.iter().any(|it| it.result.lease == lease);
        jobs.retain(|job| !is_ours(lease_of(job)));
        let (lapsed, look_again) = self.recovery.release_lapsed(&settings, &jobs).await?;
        self.ended.retain(|ended| ended.queue.is_some());
        self.ended.extend(handed_back.into_iter().chain(lapsed));

        let dormant_for = settings.idle_poll_interval.filter(|_| is_idle);
        let longest = dormant_for.unwrap_or(POLL_INTERVAL.min(settings.lease));
        self.next_poll = Instant::now() + look_again.map_or(longest, |wait| wait.min(longest));
        self.is_dormant.send_replace(dormant_for.is_some());
        self.survey_requests.notify_one();
        Ok(())
    }

    fn poll_within(&mut self, delay: Duration) {
        self.next_poll = self.next_poll.min(Instant::now() + delay.min(POLL_INTERVAL));
    }

    /// For a worker that holds nothing, and ends once it is idle.
    async fn look_everywhere(&mut self) -> Result<bool, StoreError> {
        if self.has_looked_everywhere && self.recovery.is_waiting_for_a_lapse() {
            return Ok(false);
        }
        if std::mem::replace(&mut self.has_looked_everywhere, true) {
            self.settings.stop();
            return Ok(true);
        }
        self.poll().await?;
        let (settings, mut survey) = (self.settings.clone(), Survey::new());
        while let Some(heads) = survey.next_page(&settings).await {
            self.read(Ok(heads?));
        }
        Ok(true)
    }

    async fn undo_unanswered_pickups(&mut self) -> Result<bool, StoreError> {
        self.ended = self.recovery.hand_back(&self.settings.tables.held_jobs().await?);
        self.exchange(self.settings.grain(), Vec::new()).await
    }

    fn note_failure(&mut self, error: StoreError) {
        let results = self.ended.len();
        tracing::warn!(error = error.to_string(), results, "a worker's call to the database failed, and is retried");
        self.recovery.note_failure();
        self.poll_within(Duration::ZERO);
        if self.until == Until::Idle {
            self.error.get_or_insert(error);
            self.settings.stop();
        }
    }

    /// For a worker that is stopping, and has tried for long enough.
    fn give_up_on_results(&mut self) {
        let locked = self.locked.drain(..).map(|it| it.1);
        for mut ended in Vec::from_iter(self.ended.drain(..).chain(locked)) {
            const MESSAGE: &str = "a result could not be recorded, so its event will run again";
            tracing::error!(entry_id = ended.result.lease.event, "{MESSAGE}");
            self.error.get_or_insert_with(|| StoreError::new(MESSAGE));
            ended.is_in_doubt = false;
            self.conclude(ended, Some(Verdict::Gone));
        }
    }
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
