//! Frees the jobs that no worker is running, without blaming them for the database's absence.
//!
//! A lease also runs out when its worker is alive and the database is away. So a lapse is believed
//! only after the database has committed a write to the job, and the job's worker has then had time
//! to renew it. That time is longer if this worker has just had trouble with the database itself.
//!
//! A crash lapses the leases of all the events that were running, though only one may be to blame.
//! So a job that lapses twice, or on its last attempt, becomes a suspect and is next run alone. Only
//! a lapse while it runs alone can make it dead.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use tokio::time::Instant;

use super::ended::Ended;
use super::outcome::{AttemptOutcome, AttemptOutcomeKind};
use super::settings::Settings;
use crate::inbox::state::State;
use crate::inbox::tables::{Cause, HeldJob, Lease, Progress};
use crate::inbox::time::duration;
use crate::storage::StoreError;

const LAPSES_UNTIL_SUSPECT: i64 = 2;
const LAPSES_UNTIL_DEAD: i64 = 5;
const LAPSE_ERROR: &str = "the worker died or stalled while running this event";

const SHORT_GRACE: Duration = Duration::from_secs(1);
const LONG_GRACE: Duration = Duration::from_secs(5);
/// A call that takes longer than this counts as trouble.
const SLOW_CALL: Duration = Duration::from_secs(1);
const MAX_UNANSWERED: usize = 256;

#[derive(Default)]
pub(super) struct Recovery {
    last_trouble: Option<Instant>,
    /// The numbers of the latest pickups that may have taken jobs although they failed.
    unanswered: VecDeque<i64>,
    lapses: HashMap<Lease, Grace>,
}

struct Grace {
    ends: Instant,
    is_long: bool,
}

impl Recovery {
    pub(super) fn note_failure(&mut self) {
        self.last_trouble = Some(Instant::now());
        self.lapses.clear();
    }

    /// Returns whether a call that took this long counts as trouble.
    pub(super) fn note_duration(&mut self, duration: Duration) -> bool {
        if duration > SLOW_CALL {
            self.last_trouble = Some(Instant::now());
        }
        duration > SLOW_CALL
    }

    pub(super) fn note_unanswered_pickup(&mut self, number: i64) {
        self.unanswered.truncate(MAX_UNANSWERED - 1);
        self.unanswered.push_front(number);
    }

    /// Whether a pickup that has just failed may yet turn out to have taken jobs.
    pub(super) fn is_in_doubt(&self) -> bool {
        !self.unanswered.is_empty() && self.had_trouble_within(LONG_GRACE)
    }

    pub(super) fn is_waiting_for_a_lapse(&self) -> bool {
        !self.lapses.is_empty()
    }

    fn had_trouble_within(&self, time: Duration) -> bool {
        self.last_trouble.is_some_and(|trouble| trouble.elapsed() < time)
    }

    /// The results that undo this worker's unanswered pickups.
    pub(super) fn hand_back(&self, jobs: &[HeldJob]) -> Vec<Ended> {
        let is_ours = |job: &&HeldJob| {
            job.owner.is_some_and(|it| self.unanswered.contains(&it.wrapping_sub(job.event.id)))
        };
        let hand_back = |job: &HeldJob| Ended::handed_back(&job.progress, lease_of(job), None);
        jobs.iter().filter(is_ours).map(hand_back).collect()
    }

    /// `jobs` are held by other workers. Returns the results for those whose lapse is now believed,
    /// and how soon to look again.
    pub(super) async fn release_lapsed(
        &mut self,
        settings: &Settings,
        jobs: &[HeldJob],
    ) -> Result<(Vec<Ended>, Option<Duration>), StoreError> {
        let has_lapsed = |job: &&HeldJob| lease_left(job).is_zero();
        let lapsed: HashMap<_, _> =
            jobs.iter().filter(has_lapsed).map(|job| (lease_of(job), job)).collect();
        self.lapses.retain(|lease, _| lapsed.contains_key(lease));
        let new = lapsed.keys().filter(|lease| !self.lapses.contains_key(lease)).copied().collect();
        self.start_graces(settings, new).await?;

        let (now, mut results) = (Instant::now(), Vec::new());
        for (lease, _) in self.lapses.extract_if(|_, grace| grace.ends <= now) {
            results.push(lapse(settings, lapsed[&lease]).await);
        }
        let leases_left = jobs.iter().map(lease_left).filter(|time| !time.is_zero());
        let graces_left = self.lapses.values().map(|grace| grace.ends - now);
        let soon = (self.is_in_doubt() || !lapsed.is_empty()).then_some(SHORT_GRACE / 2);
        Ok((results, leases_left.chain(graces_left).chain(soon).min()))
    }

    async fn start_graces(
        &mut self,
        settings: &Settings,
        leases: Vec<Lease>,
    ) -> Result<(), StoreError> {
        if !leases.is_empty() {
            let started = Instant::now();
            // This extends nothing, but shows that the database commits writes and that no job is locked.
            let touched = settings.tables.renew(leases, 0).await?;
            self.note_duration(started.elapsed());
            let ends = Instant::now() + SHORT_GRACE.min(settings.lease / 2);
            self.lapses
                .extend(touched.into_iter().map(|lease| (lease, Grace { ends, is_long: false })));
        }
        // Each grace is extended only once, or a database that is always slow would free nothing.
        if self.had_trouble_within(LONG_GRACE) {
            let ends = Instant::now() + settings.lease.clamp(SHORT_GRACE, LONG_GRACE);
            for grace in self.lapses.values_mut().filter(|grace| !grace.is_long) {
                (grace.ends, grace.is_long) = (ends, true);
            }
        }
        Ok(())
    }
}

pub(super) fn lease_of(job: &HeldJob) -> Lease {
    Lease { event: job.event.id, owner: job.owner.unwrap_or_default() }
}

fn lease_left(job: &HeldJob) -> Duration {
    duration(job.held_until - job.progress.read_at)
}

async fn lapse(settings: &Settings, job: &HeldJob) -> Ended {
    let Progress { attempts, lapses, is_alone, .. } = job.progress;
    let has_reached = |limit| lapses + 1 >= limit || attempts >= settings.retry.max_attempts;
    let mut ended = Ended::handed_back(&job.progress, lease_of(job), None);
    let key = job.event.key();
    ended.result.cause = Cause::Lapse;
    ended.set_error(&settings.vault, &key, LAPSE_ERROR);
    if !(is_alone && has_reached(LAPSES_UNTIL_DEAD) && job.state == State::Running) {
        let is_suspect = has_reached(LAPSES_UNTIL_SUSPECT);
        ended.result.state = if is_suspect { State::Suspect } else { State::Pending };
        return ended;
    }
    ended.result.state = State::Dead;
    // The hooks must hear of it even if its delivery cannot be read.
    let delivery = settings.vault.delivery(job.event.id).await.ok().flatten();
    let span = tracing::info_span!("inbox", key = key.as_str(), consumer = &*settings.consumer);
    let outcome = AttemptOutcome {
        kind: AttemptOutcomeKind::Dead,
        entry_id: job.event.id,
        key,
        delivery,
        error: Some(LAPSE_ERROR.to_owned()),
        retry_in: None,
        elapsed: None,
    };
    ended.outcome = Some((outcome, span));
    ended
}
