//! An inbox in numbers.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The number of events in each [`EntryState`](crate::inbox::EntryState), as
/// [`Inbox::counts`](crate::inbox::Inbox::counts) returns it.
///
/// An event counts once for each consumer that has it. With `serde`, it has a field for each of its methods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub(super) pending: u64,
    pub(super) retrying: u64,
    pub(super) running: u64,
    pub(super) done: u64,
    pub(super) unrouted: u64,
    pub(super) superseded: u64,
    pub(super) dead: u64,
}

impl Counts {
    /// Returns how many events are waiting for an attempt, whether their first or a retry.
    pub fn pending(&self) -> u64 {
        self.pending
    }

    /// Returns how many of the [pending](Self::pending) events have failed before. The others are new.
    pub fn retrying(&self) -> u64 {
        self.retrying
    }

    /// Returns how many events have been picked up by a worker.
    pub fn running(&self) -> u64 {
        self.running
    }

    /// Returns how many finished events are still remembered.
    pub fn done(&self) -> u64 {
        self.done
    }

    /// Returns how many events had no consumer or no route, and are kept for a replay.
    pub fn unrouted(&self) -> u64 {
        self.unrouted
    }

    /// Returns how many events were skipped for a [higher version](crate::inbox::Inbox::latest_by).
    pub fn superseded(&self) -> u64 {
        self.superseded
    }

    /// Returns how many events are dead letters.
    pub fn dead(&self) -> u64 {
        self.dead
    }
}

/// The size and age of the work that is waiting for a worker, as
/// [`Inbox::backlog`](crate::inbox::Inbox::backlog) returns it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Backlog {
    pub(super) due: u64,
    pub(super) oldest_age: Option<Duration>,
    pub(super) oldest_unfinished_age: Option<Duration>,
}

impl Backlog {
    /// Returns how many events should be running by now.
    ///
    /// The count includes events that wait for their order key, a pause or a limit, and events
    /// whose worker has died. It leaves out events whose retry is not due yet.
    pub fn due(&self) -> u64 {
        self.due
    }

    /// Returns how long the oldest [due](Self::due) event has been due, or `None` if no event is
    /// due.
    pub fn oldest_age(&self) -> Option<Duration> {
        self.oldest_age
    }

    /// Returns how long ago the oldest pending or running event was accepted, requeued or replayed,
    /// or `None` if there is no such event.
    ///
    /// Unlike [`oldest_age`](Self::oldest_age), this also rises while every event is backing off.
    pub fn oldest_unfinished_age(&self) -> Option<Duration> {
        self.oldest_unfinished_age
    }
}
