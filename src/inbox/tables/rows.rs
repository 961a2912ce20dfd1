//! What goes into the tables and what comes out of them. Times are Unix milliseconds.

use std::ops::RangeInclusive;

use crate::delivery::Key;
use crate::inbox::event::Event;
use crate::inbox::filter::Filter;
use crate::inbox::history;
use crate::inbox::state::State;
use crate::inbox::stored::StoredDelivery;

#[derive(Clone)]
pub(in crate::inbox) struct NewEvent {
    pub(in crate::inbox) key: Key,
    pub(in crate::inbox) delivery: StoredDelivery,
    pub(in crate::inbox) keep_ms: i64,
    pub(in crate::inbox) order_key: Option<String>,
    /// Whether it is a duplicate if a dedup store in the same database has finished it.
    pub(in crate::inbox) heeds_store: bool,
    /// Makes it a dead letter at once.
    pub(in crate::inbox) refusal: Option<String>,
}

pub(in crate::inbox) struct Known {
    /// `None` for an event that a dedup store has finished.
    pub(in crate::inbox) id: Option<i64>,
    pub(in crate::inbox) state: State,
}

/// Which jobs count as one queue. A worker takes the coarsest that its filter selects as a whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::inbox) enum Grain {
    /// Those of one sender, scope and tenant.
    Tenant,
    /// Those of one type among them.
    Type,
    Event,
    /// Like `Event`, for a pickup of a suspect.
    Suspect,
}

#[derive(Clone, Copy)]
pub(in crate::inbox) struct Queue {
    /// Names it at the worker's grain.
    pub(in crate::inbox) name: i64,
    /// Names it at the grain `Tenant`.
    pub(in crate::inbox) tenant: i64,
}

/// The first pending job of a queue.
pub(in crate::inbox) struct Head {
    pub(in crate::inbox) queue: Queue,
    pub(in crate::inbox) due_at: i64,
    pub(in crate::inbox) read_at: i64,
    pub(in crate::inbox) event: Event,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::inbox) struct Lease {
    pub(in crate::inbox) event: i64,
    /// The number of the pickup plus the event's id, so no other lease has the same.
    pub(in crate::inbox) owner: i64,
}

/// How an attempt ended.
#[derive(Clone)]
pub(in crate::inbox) struct JobResult {
    pub(in crate::inbox) lease: Lease,
    /// Tells this job from a later one for the same event.
    pub(in crate::inbox) queued_at: i64,
    pub(in crate::inbox) started_at: i64,
    pub(in crate::inbox) order_key: Option<String>,
    pub(in crate::inbox) cause: Cause,
    pub(in crate::inbox) state: State,
    /// Until the job is due again. `None` leaves it at its old place in its queue.
    pub(in crate::inbox) delay_ms: Option<i64>,
    pub(in crate::inbox) error: Option<String>,
}

impl JobResult {
    pub(super) fn history_line(&self) -> Option<String> {
        self.error.as_deref().map(|error| history::line(self.started_at, error))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::inbox) enum Cause {
    /// The handler succeeded or failed.
    Attempt,
    /// It spends no attempt, and the job steps aside in its line.
    Postponement,
    /// The handler never ran or was stopped, which spends no attempt.
    HandBack,
    /// It applies only if the lease is still over.
    Lapse,
}

/// Why a result did not simply apply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::inbox) enum Verdict {
    /// Another transaction holds the job, so the result must be sent again.
    Locked,
    /// The handler's own transaction has finished the job.
    #[cfg_attr(
        not(feature = "postgres-no-provider"),
        expect(dead_code, reason = "SQLite has none")
    )]
    Committed,
    /// The job was erased, queued anew or taken over.
    Gone,
}

pub(in crate::inbox) struct Pickup {
    /// Random, and small enough that an event's id can be added.
    pub(in crate::inbox) number: i64,
    pub(in crate::inbox) lease_ms: i64,
    pub(in crate::inbox) grain: Grain,
    pub(in crate::inbox) shares: Vec<Share>,
}

/// How many due jobs to take from one queue.
#[derive(Clone, Copy)]
pub(in crate::inbox) struct Share {
    pub(in crate::inbox) queue: Queue,
    pub(in crate::inbox) size: usize,
    /// No job that was due earlier is looked at.
    pub(in crate::inbox) floor: i64,
}

#[derive(Default)]
pub(in crate::inbox) struct Exchanged {
    /// Each with the index of its result, in that order.
    pub(in crate::inbox) verdicts: Vec<(usize, Verdict)>,
    pub(in crate::inbox) taken: Vec<TakenJob>,
}

/// How far a job that has been picked up has come.
pub(in crate::inbox) struct Progress {
    pub(in crate::inbox) queued_at: i64,
    pub(in crate::inbox) read_at: i64,
    /// How often it was picked up since it was queued, the latest time included.
    pub(in crate::inbox) attempts: i64,
    /// How many of those attempts ended with a lapsed lease.
    pub(in crate::inbox) lapses: i64,
    /// Whether its latest attempt runs with no other event beside it.
    pub(in crate::inbox) is_alone: bool,
    pub(in crate::inbox) order_key: Option<String>,
}

pub(in crate::inbox) struct TakenJob {
    pub(in crate::inbox) queue: Queue,
    pub(in crate::inbox) due_at: i64,
    pub(in crate::inbox) progress: Progress,
    pub(in crate::inbox) delivery: StoredDelivery,
}

pub(in crate::inbox) struct HeldJob {
    pub(in crate::inbox) state: State,
    pub(in crate::inbox) owner: Option<i64>,
    /// When its lease ends.
    pub(in crate::inbox) held_until: i64,
    pub(in crate::inbox) progress: Progress,
    pub(in crate::inbox) event: Event,
}

/// The first `limit` events among `ids` that meet `filter`. The filter's own ids are not looked at.
pub(in crate::inbox) struct Search {
    pub(in crate::inbox) filter: Filter,
    pub(in crate::inbox) ids: RangeInclusive<i64>,
    pub(in crate::inbox) limit: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::inbox) enum Action {
    /// Makes a fresh job, if the body is there.
    Requeue,
    /// Leaves only the key's hashes, and the job of a handler that is running.
    Erase,
    /// Leaves nothing.
    Forget,
}

#[derive(Default)]
pub(in crate::inbox) struct Changed {
    pub(in crate::inbox) count: u64,
    /// The events that were passed over, because another transaction holds them.
    pub(in crate::inbox) locked: Vec<i64>,
}
