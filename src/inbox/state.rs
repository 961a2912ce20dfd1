//! The states of an event, which it has for each consumer. One that is neither running nor dead is
//! superseded when a higher version turns up.
//!
//! ```text
//!          waiting      ┌── fail, postpone or lapse ──┐
//!           ▲   │       ▼                             │
//! accept ───┴───┴──► pending ────── pick up ──────► running ──► done or unrouted ──► expired
//!                       ▲                            │  ▲  └── lapse ──► suspect
//!                       │                            │  └─ pick up alone ───┘
//!           requeue, replay or revive           fail or lapse
//!                       └────── dead ◄───────────────┘
//! ```

use serde::{Deserialize, Serialize};

/// The state of an event in an inbox. [`Inbox::requeue`](super::Inbox::requeue) has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EntryState {
    /// The event is waiting for its first attempt or for a retry.
    Pending,
    /// A worker has picked up the event.
    Running,
    /// The event is finished. Its dedup key is kept for the retention time, and its body for the
    /// time that [`keep_bodies`](super::Inbox::keep_bodies) sets.
    Done,
    /// The event is a dead letter: the inbox has given up on it. A dead letter is kept whole until
    /// it is requeued, replayed, redelivered or deleted.
    Dead,
    /// No consumer wanted the event, or the worker's [`Routes`](crate::Routes) had no route for its
    /// type. Its body is kept for the retention time, and it runs if it is replayed or redelivered.
    Unrouted,
    /// The event was skipped, because its object has a [higher version](super::Inbox::latest_by). Its
    /// body is kept for the retention time.
    Superseded,
}

impl EntryState {
    /// The states that are shown as this one.
    pub(super) fn states(self) -> &'static [State] {
        match self {
            Self::Pending => &[State::Pending, State::Waiting, State::Suspect],
            Self::Running => &[State::Running],
            Self::Done => &[State::Done, State::Committed],
            Self::Dead => &[State::Dead],
            Self::Unrouted => &[State::Unrouted],
            Self::Superseded => &[State::Superseded],
        }
    }

    pub(super) fn of(state: State) -> Self {
        let all = [Self::Pending, Self::Running, Self::Dead, Self::Unrouted, Self::Superseded];
        all.into_iter().find(|shown| shown.states().contains(&state)).unwrap_or(Self::Done)
    }
}

/// The names that [`as_str`](Self::as_str) gives are stored data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Pending,
    /// Pending, but behind another job with its order key. No pickup looks at it.
    Waiting,
    /// Pending, but it may have killed its worker, so it is run with no other event beside it.
    Suspect,
    Running,
    /// Running, and its handler's own transaction has finished it.
    Committed,
    Dead,
    Done,
    Unrouted,
    Superseded,
    /// Only its key's hashes are left. If it was running, so is its job, until the handler ends.
    Erased,
    /// A batch whose items are events of their own. Only its key's hashes are stored.
    Split,
    /// Finished or erased for longer than the retention time, and not yet deleted.
    Expired,
}

impl State {
    /// In the order of the variants.
    pub(super) const ALL: [(Self, &'static str); 12] = [
        (Self::Pending, "pending"),
        (Self::Waiting, "waiting"),
        (Self::Suspect, "suspect"),
        (Self::Running, "running"),
        (Self::Committed, "committed"),
        (Self::Dead, "dead"),
        (Self::Done, "done"),
        (Self::Unrouted, "unrouted"),
        (Self::Superseded, "superseded"),
        (Self::Erased, "erased"),
        (Self::Split, "split"),
        (Self::Expired, "expired"),
    ];

    pub(super) fn as_str(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// A damaged row counts as pending, so that it does not hide the others.
    pub(super) fn parse(name: &str) -> Self {
        Self::ALL.into_iter().find(|state| state.1 == name).map_or(Self::Pending, |state| state.0)
    }
}
