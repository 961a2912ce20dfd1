//! An inbox in numbers.

use std::time::Duration;

use super::EntryState;

/// The number of events in each [`EntryState`], as [`Inbox::counts`](super::Inbox::counts) returns
/// it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pending: u64,
    running: u64,
    done: u64,
    dead: u64,
}

impl Counts {
    pub(super) fn new(rows: Vec<(String, i64)>) -> Self {
        let mut counts = Self::default();
        for (state, count) in rows {
            *match EntryState::parse(&state) {
                EntryState::Pending => &mut counts.pending,
                EntryState::Running => &mut counts.running,
                EntryState::Done => &mut counts.done,
                EntryState::Dead => &mut counts.dead,
            } += count.unsigned_abs();
        }
        counts
    }

    /// Returns how many events are waiting for an attempt.
    pub fn pending(&self) -> u64 {
        self.pending
    }

    /// Returns how many events have been picked up by a worker.
    pub fn running(&self) -> u64 {
        self.running
    }

    /// Returns how many finished events are still remembered.
    pub fn done(&self) -> u64 {
        self.done
    }

    /// Returns how many events are dead letters.
    pub fn dead(&self) -> u64 {
        self.dead
    }
}

/// The size and age of the work that is waiting for a worker, as
/// [`Inbox::backlog`](super::Inbox::backlog) returns it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Backlog {
    due: u64,
    oldest_age: Option<Duration>,
}

impl Backlog {
    pub(super) fn new(due: i64, oldest_millis: Option<i64>) -> Self {
        let oldest_age = oldest_millis.map(|age| Duration::from_millis(age.max(0).unsigned_abs()));
        Self { due: due.unsigned_abs(), oldest_age }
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
}
