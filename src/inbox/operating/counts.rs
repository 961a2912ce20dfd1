//! An inbox in numbers.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::inbox::tables::Tally;
use crate::inbox::time::duration;

/// The number of events in each [`EntryState`](crate::inbox::EntryState), as
/// [`Inbox::counts`](crate::inbox::Inbox::counts) returns it.
///
/// With `serde`, it has a field for each of its methods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pending: u64,
    retrying: u64,
    running: u64,
    done: u64,
    unrouted: u64,
    dead: u64,
}

impl Counts {
    pub(super) fn new(tally: &Tally) -> Self {
        Self {
            pending: tally.pending.unsigned_abs(),
            retrying: tally.retrying.unsigned_abs(),
            running: tally.running.unsigned_abs(),
            done: tally.done.unsigned_abs(),
            unrouted: tally.unrouted.unsigned_abs(),
            dead: tally.dead.unsigned_abs(),
        }
    }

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

    /// Returns how many events had no route, and are kept for a replay.
    pub fn unrouted(&self) -> u64 {
        self.unrouted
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
    due: u64,
    oldest_age: Option<Duration>,
    oldest_unfinished_age: Option<Duration>,
}

impl Backlog {
    pub(super) fn new(tally: &Tally) -> Self {
        let age = |time: i64| duration(tally.read_at - time);
        Self {
            due: tally.due.unsigned_abs(),
            oldest_age: tally.first_due_at.map(age),
            oldest_unfinished_age: tally.first_queued_at.map(age),
        }
    }

    /// Returns how many events should be running by now.
    ///
    /// The count includes events that wait behind another event with the same order key, and events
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
