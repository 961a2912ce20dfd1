//! How an attempt ended, as it is reported to the log, the metrics and the hooks.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use crate::delivery::{Delivery, Key};

type Hook = Box<dyn Fn(&AttemptOutcome) + Send + Sync>;

#[derive(Default)]
pub(super) struct Hooks {
    pub(super) on_outcome: Option<Hook>,
    pub(super) on_dead_letter: Option<Hook>,
}

/// The ways in which a worker's attempt to run an event can end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AttemptOutcomeKind {
    /// The handler succeeded, and the event is done.
    Handled,
    /// The handler's [`Routes`](crate::Routes) have no route for the event's type. The event is now
    /// [unrouted](crate::inbox::EntryState::Unrouted), and its body is kept for a replay.
    Unrouted,
    /// The handler failed, panicked or timed out, and the event will be retried.
    Failed,
    /// The handler postponed the event with [`retry_after`](crate::HandlerError::retry_after).
    Postponed,
    /// The event is now a dead letter.
    Dead,
    /// A shutdown's deadline stopped the handler, and the event was handed back.
    Interrupted,
    /// The attempt's result had no effect. Either the event was erased, replayed or taken over by
    /// another worker meanwhile, or the database stayed unavailable until the worker had stopped.
    Discarded,
}

impl AttemptOutcomeKind {
    /// Returns a fixed `snake_case` code for this kind, which suits a metric's label.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Handled => "handled",
            Self::Unrouted => "unrouted",
            Self::Failed => "failed",
            Self::Postponed => "postponed",
            Self::Dead => "dead",
            Self::Interrupted => "interrupted",
            Self::Discarded => "discarded",
        }
    }
}

impl fmt::Display for AttemptOutcomeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A report of how one attempt ended, which a worker passes to its
/// [`on_outcome`](crate::inbox::WorkerBuilder::on_outcome) and
/// [`on_dead_letter`](crate::inbox::WorkerBuilder::on_dead_letter) hooks.
#[derive(Clone, Debug)]
pub struct AttemptOutcome {
    pub(super) kind: AttemptOutcomeKind,
    pub(super) entry_id: i64,
    pub(super) key: Key,
    pub(super) delivery: Option<Delivery>,
    pub(super) error: Option<String>,
    pub(super) retry_in: Option<Duration>,
    pub(super) elapsed: Option<Duration>,
}

impl AttemptOutcome {
    /// Returns how the attempt ended.
    pub fn kind(&self) -> AttemptOutcomeKind {
        self.kind
    }

    /// Returns the inbox's own id for the event, which is the same as
    /// [`Entry::id`](crate::inbox::Entry::id).
    pub fn entry_id(&self) -> u64 {
        self.entry_id.unsigned_abs()
    }

    /// Returns the event's dedup key.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Returns the delivery, or `None` if the stored delivery could not be read.
    pub fn delivery(&self) -> Option<&Delivery> {
        self.delivery.as_ref()
    }

    /// Returns the error's message, if the attempt failed.
    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }

    /// Returns the delay until the event's next attempt, if the event failed or was postponed and
    /// will be retried.
    pub fn retry_in(&self) -> Option<Duration> {
        self.retry_in
    }

    /// Returns how long the handler ran, or `None` if the handler's worker died.
    pub fn elapsed(&self) -> Option<Duration> {
        self.elapsed
    }

    pub(super) fn log(&self) {
        use AttemptOutcomeKind::*;
        let (error, retry_in) = (self.error(), self.retry_in.unwrap_or_default());
        match self.kind {
            Handled => tracing::info!("the event is finished"),
            Unrouted => tracing::info!("the event is kept as unrouted"),
            Failed => tracing::warn!(error, ?retry_in, "the handler failed"),
            Postponed => tracing::info!(?retry_in, "the event is postponed"),
            Dead => {
                tracing::error!(error, "the handler failed, and the event is now dead")
            }
            Interrupted => tracing::warn!("the shutdown stopped the handler"),
            Discarded => {
                tracing::warn!(error, "the attempt's result had no effect")
            }
        }
    }

    pub(super) fn call_hooks(&self, hooks: &Hooks) {
        let on_dead_letter =
            hooks.on_dead_letter.as_ref().filter(|_| self.kind == AttemptOutcomeKind::Dead);
        for hook in hooks.on_outcome.iter().chain(on_dead_letter) {
            if catch_unwind(AssertUnwindSafe(|| hook(self))).is_err() {
                tracing::error!("a worker's hook panicked");
            }
        }
    }
}
