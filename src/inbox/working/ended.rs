use tokio::time::Instant;
use tracing::Span;

use super::outcome::{AttemptOutcome, AttemptOutcomeKind as Kind};
use crate::delivery::Key;
use crate::inbox::history;
use crate::inbox::keys::Vault;
use crate::inbox::state::State;
use crate::inbox::tables::{Cause, JobResult, Lease, Progress, Queue, Verdict};

/// A result that waits to be recorded.
pub(super) struct Ended {
    pub(super) result: JobResult,
    /// The job's queue, if the job has a place in this worker.
    pub(super) queue: Option<Queue>,
    /// What is reported if the result applies.
    pub(super) outcome: Option<(AttemptOutcome, Span)>,
    /// The event's sender, if the handler has no route for it.
    pub(super) other_sender: Option<String>,
    pub(super) is_left_to_commit: bool,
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
            history_line: None,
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

    pub(super) fn set_error(&mut self, vault: &Vault, key: &Key, error: &str) {
        let keys = vault.known().unwrap_or_default();
        let encrypt = |text: &str| keys.encrypt_error(key, text);
        self.result.history_line = Some(history::line(self.result.started_at, error, encrypt));
        self.result.error = Some(encrypt(error));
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
