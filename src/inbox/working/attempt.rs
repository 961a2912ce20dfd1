//! One attempt at one event: run its handler, and say what becomes of its job.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::Instant;
use tracing::{Instrument, Span};

use super::outcome::{AttemptOutcome, AttemptOutcomeKind as Kind};
use super::retry::MAX_JITTER;
use super::settings::{Phase, Settings};
use crate::delivery::{Delivery, Hold, Run};
use crate::handler::{
    HandlerError, HandlerErrorKind, Interruption, LeftoverWork, Timeout, call, shorten,
};
use crate::inbox::state::State;
use crate::inbox::tables::{Cause, JobResult, Lease, Progress, Queue, TakenJob, Verdict};
use crate::inbox::time::duration;
use crate::storage::millis;

const MAX_ERROR_CHARS: usize = 2000;
const NOT_COMMITTED: &str =
    "the handler returned Ok, but did not commit the transaction that finishes the event";

/// How the call of a handler ended.
enum Handling {
    Handled,
    Unrouted,
    /// No route is for the event's sender.
    ForOtherWorker,
    Postponed(Duration),
    Failed {
        error: String,
        retry_in: Option<Duration>,
    },
    /// A shutdown stopped it. The event is due again after this time, or else at once.
    Interrupted(Option<Duration>),
}

/// A result that waits to be recorded.
pub(super) struct Ended {
    pub(super) result: JobResult,
    /// The job's queue, if the job has a place in this worker.
    pub(super) queue: Option<Queue>,
    /// What is reported if the result applies.
    pub(super) outcome: Option<(AttemptOutcome, Span)>,
    /// The event's sender, if the handler has no route for it.
    pub(super) other_sender: Option<String>,
    is_left_to_commit: bool,
    pub(super) ended_at: Instant,
    /// It was sent in a call that failed, and that may have taken effect all the same.
    pub(super) is_in_doubt: bool,
}

impl Ended {
    /// Gives the job up, with no attempt spent. All other results start as this one.
    pub(super) fn handed_back(job: &Progress, lease: Lease, queue: Option<Queue>) -> Self {
        let result = JobResult {
            lease,
            queued_at: job.queued_at,
            started_at: job.read_at,
            order_key: job.order_key.clone(),
            cause: Cause::HandBack,
            state: if job.is_alone { State::Suspect } else { State::Pending },
            delay_ms: None,
            error: None,
        };
        Self {
            result,
            queue,
            outcome: None,
            other_sender: None,
            is_left_to_commit: false,
            ended_at: Instant::now(),
            is_in_doubt: false,
        }
    }

    /// What to report, given what the database made of the result.
    pub(super) fn into_outcome(self, verdict: Option<Verdict>) -> Option<(AttemptOutcome, Span)> {
        let (outcome, span) = self.outcome?;
        let handled =
            |it| AttemptOutcome { kind: Kind::Handled, error: None, retry_in: None, ..it };
        let outcome = match verdict {
            None => outcome,
            Some(Verdict::Committed) => handled(outcome),
            Some(Verdict::Gone) if self.is_in_doubt && self.is_left_to_commit => handled(outcome),
            Some(Verdict::Gone) if self.is_in_doubt => outcome,
            // Another worker has noticed the same lapse first.
            Some(_) if self.result.cause == Cause::Lapse => return None,
            Some(_) => AttemptOutcome { kind: Kind::Discarded, retry_in: None, ..outcome },
        };
        Some((outcome, span))
    }
}

pub(super) async fn run(settings: Arc<Settings>, job: TakenJob, lease: Lease) -> Ended {
    let TakenJob { queue, progress: job, delivery: stored, .. } = job;
    let (mut ended, started) = (Ended::handed_back(&job, lease, Some(queue)), Instant::now());
    let (Lease { event, owner }, retention) = (lease, duration(stored.retention_ms));
    let (key, tries) = (stored.event.key(), job.attempts - job.lapses);
    let hold = Arc::new(Hold { event, owner, awaits_commit: false.into() });
    let attempt = job.attempts.try_into().unwrap_or(u32::MAX);
    let read = stored.into_delivery(Some(Run { attempt, trace_context: None, hold: hold.clone() }));
    let delivery = read.as_ref().ok().cloned();
    let span = tracing::info_span!(
        "inbox",
        key = key.as_str(),
        attempt,
        event_id = delivery.as_ref().and_then(|delivery| delivery.0.event_id()).map(shorten),
        trace_context = delivery.as_ref().and_then(Delivery::trace_context),
    );
    let fail = |error: HandlerError| failure(&settings, tries, &error);
    let handle = async {
        let called = match read {
            Ok(delivery) => call_handler(&settings, delivery).await,
            Err(error) => Err(HandlerError::permanent(error)),
        };
        let age = duration(job.read_at - job.queued_at) + started.elapsed();
        match called.map_err(|error| (error.kind(), error)) {
            Ok(handling) => handling,
            Err((_, error)) if error.is_for_other_sender() => Handling::ForOtherWorker,
            Err((HandlerErrorKind::Unrouted, _)) => Handling::Unrouted,
            Err((HandlerErrorKind::Postponed, error)) if age < retention => {
                Handling::Postponed(error.wait)
            }
            Err((HandlerErrorKind::Postponed, _)) => fail(HandlerError::permanent(format!(
                "the handler still returned `retry_after` after the retention time of {retention:?}"
            ))),
            Err((_, error)) => fail(error),
        }
    };
    // Dropping the handler's future and printing its error also run the user's code.
    let handling = AssertUnwindSafe(handle).catch_unwind().instrument(span.clone()).await;
    let mut handling = handling.unwrap_or_else(|_| fail("the handler panicked".into()));
    // If the handler has committed after `finish_in`, the database overrules this failure.
    if matches!(handling, Handling::Handled) && hold.awaits_commit.load(Relaxed) {
        (handling, ended.is_left_to_commit) = (fail(NOT_COMMITTED.into()), true);
    }
    let Some((kind, retry_in)) = apply(handling, &mut ended.result) else {
        ended.other_sender = delivery.map(|delivery| delivery.sender().to_owned());
        return ended;
    };
    let (error, elapsed) = (ended.result.error.clone(), Some(started.elapsed()));
    let outcome = AttemptOutcome { kind, entry_id: event, key, delivery, error, retry_in, elapsed };
    Ended { outcome: Some((outcome, span)), ended_at: Instant::now(), ..ended }
}

async fn call_handler(settings: &Settings, delivery: Delivery) -> Result<Handling, HandlerError> {
    let timeout = settings.handler_timeout;
    // The attempt has a clone of its own.
    let leftover = LeftoverWork::of(&delivery, 1, timeout);
    let handler = async move || {
        tokio::select! {
            biased;
            result = (settings.handler)(delivery) => Some(result),
            () = settings.reaches(Phase::Interrupting) => None,
        }
    };
    match call(Timeout::FromStart(timeout), handler).await {
        Ok(Some(result)) => result.map(|()| Handling::Handled),
        // A worker that is stopping cannot renew the lease, so work that goes on gets one more.
        Ok(None) => Ok(Handling::Interrupted(leftover.is_running().then_some(settings.lease))),
        Err(Interruption::Panicked) => Err("the handler panicked".into()),
        Err(Interruption::TimedOut) => {
            let mut error = HandlerError::new(format!("the handler was stopped after {timeout:?}"));
            tokio::select! {
                biased;
                () = leftover.end() => {}
                () = settings.reaches(Phase::Interrupting) => error.wait = settings.lease,
            }
            Err(error)
        }
    }
}

/// `tries` leaves out the attempts that lapsed, which may have been another event's fault.
fn failure(settings: &Settings, tries: i64, error: &HandlerError) -> Handling {
    Handling::Failed {
        retry_in: settings.retry.delay(tries, error, fastrand::u32(..=MAX_JITTER)),
        // PostgreSQL's text cannot hold a NUL.
        error: error.to_string().replace('\0', "\\0").chars().take(MAX_ERROR_CHARS).collect(),
    }
}

/// Turns `result`, which hands the job back, into the one for `handling`. Returns what to report of
/// it, with the delay until a retry.
fn apply(handling: Handling, result: &mut JobResult) -> Option<(Kind, Option<Duration>)> {
    let (kind, cause, state, delay) = match handling {
        Handling::ForOtherWorker => return None,
        Handling::Interrupted(delay) => {
            result.delay_ms = delay.map(millis);
            return Some((Kind::Interrupted, None));
        }
        Handling::Handled => (Kind::Handled, Cause::Attempt, State::Done, None),
        Handling::Unrouted => (Kind::Unrouted, Cause::Attempt, State::Unrouted, None),
        Handling::Postponed(delay) => {
            // It may be waiting for a later event in its line.
            let state = if result.order_key.is_some() { State::Waiting } else { State::Pending };
            (Kind::Postponed, Cause::Postponement, state, Some(delay))
        }
        Handling::Failed { error, retry_in } => {
            result.error = Some(error);
            match retry_in {
                Some(_) => (Kind::Failed, Cause::Attempt, State::Pending, retry_in),
                None => (Kind::Dead, Cause::Attempt, State::Dead, None),
            }
        }
    };
    (result.cause, result.state, result.delay_ms) = (cause, state, delay.map(millis));
    Some((kind, delay))
}
