//! The inbox's state machine. Each change to a row is decided here, with no I/O.
//!
//! ```text
//!                 ┌─ fail, or lapse ─┐
//!                 ▼                  │
//! accept ──► pending ── pick up ─► running ── finish ──► done ── expire ──► deleted
//!                 ▲                 │  ▲  └── lapse ──► suspect
//!                 │                 │  └─ pick up alone ───┘
//!         requeue or revive    fail or lapse
//!                 └───── dead ◄─────┘
//! ```
//!
//! A crash lapses the leases of all the events that were running, though only one may be to blame.
//! So a row that lapses twice, or on its last attempt, becomes a suspect and is next run alone. Only
//! a lapse while it runs alone can make it dead.

#[cfg(test)]
pub(super) mod model;
#[cfg(test)]
mod tests;

use std::time::Duration;

use Change::{
    CountAttempt, CountLapse, DropBody, ResetCounters, SetAlone, SetDue, SetError, SetOwner,
    SetState,
};
use Condition::{All, Always, Any, Has, IsDue, IsIn, IsOwnedBy, NoRowIsIn};

use super::state::{Counters, State};

const LAPSES_UNTIL_SUSPECT: i64 = 2;
const LAPSES_UNTIL_DEAD: i64 = 5;
const LAPSE_ERROR: &str = "the worker died or stalled while running this event";

/// One conditional write: a row gets all of `changes` if it meets `condition`, and else none.
#[derive(Clone, Debug)]
pub(super) struct Transition {
    pub(super) condition: Condition,
    pub(super) changes: Vec<Change>,
}

#[derive(Clone, Debug)]
pub(super) enum Condition {
    Always,
    IsIn(State),
    /// The row's due time has come, on the database's clock.
    IsDue,
    IsOwnedBy(String),
    Has(Counters),
    /// No row of the whole inbox is in this state.
    NoRowIsIn(State),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Change {
    SetState(State),
    SetDue(Due),
    SetOwner(Option<String>),
    SetError(Option<String>),
    SetAlone(bool),
    CountAttempt,
    CountLapse,
    /// Sets the attempts and the lapses to 0.
    ResetCounters,
    DropBody,
}

/// When a pending row may start, a running row's lease ends, or a done row is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Due {
    Now,
    In(Duration),
    /// The row's retention time from now.
    AfterRetention,
    /// The time at which the row was accepted, which puts it back at its old place in the queue.
    WhenReceived,
}

/// Applies `transition` to at most `limit` rows that meet its condition, earliest due first.
pub(super) struct Pickup {
    pub(super) transition: Transition,
    pub(super) limit: i64,
}

/// What a redelivery does to the row that already has its key. A new key needs no transition.
pub(super) fn revive() -> Transition {
    Transition {
        condition: Any(vec![IsIn(State::Dead), is_expired()]),
        changes: vec![SetState(State::Pending), SetDue(Due::Now), ResetCounters, SetError(None)],
    }
}

/// What a worker with `free_places` may start. While a suspect waits, no other row starts, and only
/// an idle worker starts the suspect. So at most one of these pickups finds any rows.
pub(super) fn pickups(
    owner: &str,
    lease: Duration,
    free_places: usize,
    is_idle: bool,
) -> Vec<Pickup> {
    let start = |condition, is_alone| Transition {
        condition,
        changes: vec![
            SetState(State::Running),
            SetDue(Due::In(lease)),
            SetOwner(Some(owner.to_owned())),
            SetAlone(is_alone),
            CountAttempt,
        ],
    };
    let is_ready = All(vec![IsIn(State::Pending), IsDue, NoRowIsIn(State::Suspect)]);
    let limit = free_places.try_into().unwrap_or(i64::MAX);
    let pending = Pickup { transition: start(is_ready, false), limit };
    let suspect =
        is_idle.then(|| Pickup { transition: start(IsIn(State::Suspect), true), limit: 1 });
    [pending].into_iter().chain(suspect).collect()
}

pub(super) fn renew(owner: &str, lease: Duration) -> Transition {
    Transition { condition: IsOwnedBy(owner.to_owned()), changes: vec![SetDue(Due::In(lease))] }
}

/// This applies even if the lease was lost, because the work has happened.
pub(super) fn finish() -> Transition {
    Transition {
        condition: Always,
        changes: vec![
            SetState(State::Done),
            SetDue(Due::AfterRetention),
            SetOwner(None),
            SetError(None),
            DropBody,
        ],
    }
}

/// Without a delay for a retry, the row is dead.
pub(super) fn fail(owner: &str, error: String, retry_in: Option<Duration>) -> Transition {
    let (state, due) = match retry_in {
        Some(delay) => (State::Pending, Due::In(delay)),
        None => (State::Dead, Due::Now),
    };
    Transition {
        condition: IsOwnedBy(owner.to_owned()),
        changes: vec![SetState(state), SetDue(due), SetOwner(None), SetError(Some(error))],
    }
}

/// For a row that was read with `counters` after its lease had lapsed. If the row has moved on since,
/// nothing happens.
pub(super) fn lapse(counters: Counters, max_attempts: i64) -> Transition {
    let (lapses, is_last_attempt) = (counters.lapses + 1, counters.attempts >= max_attempts);
    let state = if counters.is_alone && (lapses >= LAPSES_UNTIL_DEAD || is_last_attempt) {
        State::Dead
    } else if lapses >= LAPSES_UNTIL_SUSPECT || is_last_attempt {
        State::Suspect
    } else {
        State::Pending
    };
    Transition {
        condition: All(vec![has_lapsed(), Has(counters)]),
        changes: vec![
            SetState(state),
            SetDue(Due::WhenReceived),
            SetOwner(None),
            SetError(Some(LAPSE_ERROR.to_owned())),
            CountLapse,
        ],
    }
}

/// The last error stays, for the operator to see until the next attempt ends.
pub(super) fn requeue() -> Transition {
    Transition {
        condition: IsIn(State::Dead),
        changes: vec![SetState(State::Pending), SetDue(Due::Now), ResetCounters],
    }
}

pub(super) fn has_lapsed() -> Condition {
    All(vec![IsIn(State::Running), IsDue])
}

/// A row that the sweep deletes.
pub(super) fn is_expired() -> Condition {
    All(vec![IsIn(State::Done), IsDue])
}

/// A row that an operator may delete.
pub(super) fn is_purgeable() -> Condition {
    IsIn(State::Dead)
}

impl Transition {
    pub(super) fn leads_to(&self, state: State) -> bool {
        self.changes.contains(&SetState(state))
    }
}
