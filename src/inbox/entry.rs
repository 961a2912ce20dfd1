//! What an operator sees of an inbox.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::state::State;
use super::stored::Event;
use crate::delivery::Key;

/// Where an event is on its way through an inbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EntryState {
    /// Waiting for its first attempt or its next.
    Pending,
    /// Picked up by a worker.
    Running,
    /// Finished. Its body is gone, and its key is kept for the retention time.
    Done,
    /// Given up on. It is kept whole until it is requeued, redelivered or purged.
    Dead,
}

impl EntryState {
    /// The states of the rows that are shown as this one.
    pub(super) fn row_states(self) -> [State; 2] {
        match self {
            Self::Pending => [State::Pending, State::Suspect],
            Self::Running => [State::Running; 2],
            Self::Done => [State::Done; 2],
            Self::Dead => [State::Dead; 2],
        }
    }

    /// A damaged row is shown as pending, so that it does not hide the others.
    fn parse(stored: &str) -> Self {
        match State::parse(stored) {
            Some(State::Pending | State::Suspect) | None => Self::Pending,
            Some(State::Running) => Self::Running,
            Some(State::Done) => Self::Done,
            Some(State::Dead) => Self::Dead,
        }
    }
}

/// How many events an inbox holds in each [`EntryState`].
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

    /// Events that wait for an attempt.
    pub fn pending(&self) -> u64 {
        self.pending
    }

    /// Events that a worker has picked up.
    pub fn running(&self) -> u64 {
        self.running
    }

    /// Finished events that are still remembered.
    pub fn done(&self) -> u64 {
        self.done
    }

    /// Dead letters.
    pub fn dead(&self) -> u64 {
        self.dead
    }
}

/// One event in an inbox, without its body.
#[derive(Clone, Debug)]
pub struct Entry {
    id: u64,
    key: Key,
    state: EntryState,
    event: Event,
    attempts: u32,
    last_error: Option<String>,
    received_at: SystemTime,
}

/// `id, key, state, event, attempts, last_error, received_at` in Unix milliseconds.
pub(super) type EntryRow = (i64, String, String, String, i64, Option<String>, i64);

impl Entry {
    pub(super) fn new(row: EntryRow) -> Self {
        let (id, key, state, event, attempts, last_error, received_at) = row;
        // A damaged row must not hide the others from a listing.
        let event = serde_json::from_str(&event).unwrap_or_else(|_| {
            tracing::warn!(target: "hookproof::inbox", key, "a stored event cannot be read, and is listed as empty");
            Event::default()
        });
        Self {
            id: id.unsigned_abs(),
            key: Key(key),
            state: EntryState::parse(&state),
            event,
            attempts: attempts.try_into().unwrap_or(u32::MAX),
            last_error,
            received_at: UNIX_EPOCH + Duration::from_millis(received_at.unsigned_abs()),
        }
    }

    /// The inbox's own number for this entry, which `requeue` and `purge` take.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The dedup key.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// The state.
    pub fn state(&self) -> EntryState {
        self.state
    }

    /// The scheme's name.
    pub fn sender(&self) -> &str {
        &self.event.sender
    }

    /// The receiver's scope.
    pub fn scope(&self) -> &str {
        &self.event.scope
    }

    /// The id that a per-tenant receiver's lookup gave.
    pub fn tenant(&self) -> Option<&str> {
        self.event.tenant.as_deref()
    }

    /// The sender's id for the event.
    pub fn event_id(&self) -> Option<&str> {
        self.event.id.as_deref()
    }

    /// The event's type.
    pub fn event_type(&self) -> Option<&str> {
        self.event.event_type.as_deref()
    }

    /// How often it was picked up since it was accepted or requeued.
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// Why its latest failed attempt failed, in at most 2,000 characters.
    pub fn last_error(&self) -> Option<&str> {
        self.last_error.as_deref()
    }

    /// When it was accepted.
    pub fn received_at(&self) -> SystemTime {
        self.received_at
    }
}
