use std::ops::RangeInclusive;
use std::time::SystemTime;

use super::EntryState;
use super::transition::{self, Condition};

/// Chooses events in an inbox. An event must meet every part that is set, and setting a part again
/// replaces it.
///
/// Texts match exactly, with letter case. The only pattern is `*` in an event type.
///
/// ```
/// use std::time::{Duration, SystemTime};
/// use hookproof::inbox::Filter;
///
/// let yesterday = SystemTime::now() - Duration::from_secs(24 * 3600);
/// let filter = Filter::new().sender("stripe").event_type("invoice.*").since(yesterday);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Filter {
    pub(super) sender: Option<String>,
    pub(super) scope: Option<String>,
    pub(super) tenant: Option<String>,
    pub(super) event_type: Option<String>,
    pub(super) event_id: Option<String>,
    pub(super) state: Option<EntryState>,
    pub(super) since: Option<SystemTime>,
    pub(super) until: Option<SystemTime>,
    pub(super) entries: Option<RangeInclusive<u64>>,
    pub(super) is_replayable: bool,
}

impl Filter {
    /// A filter that every event meets.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses by the scheme's name, such as `stripe`.
    pub fn sender(mut self, name: impl Into<String>) -> Self {
        self.sender = Some(name.into());
        self
    }

    /// Chooses by the receiver's scope. An empty one chooses the receivers that have none.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.scope = Some(scope.into());
        self
    }

    /// Chooses by the id that a per-tenant receiver's lookup gave.
    pub fn tenant(mut self, id: impl Into<String>) -> Self {
        self.tenant = Some(id.into());
        self
    }

    /// Chooses by type. A `*` matches any text, dots included. Where the body has an action, as
    /// GitHub's has, both `pull_request` and `pull_request.opened` match. Only the first matches an
    /// event that release 0.1.0 accepted.
    pub fn event_type(mut self, pattern: impl Into<String>) -> Self {
        self.event_type = Some(pattern.into());
        self
    }

    /// Chooses by the sender's id for the event, whether or not that is signed.
    pub fn event_id(mut self, id: impl Into<String>) -> Self {
        self.event_id = Some(id.into());
        self
    }

    /// Chooses by state.
    pub fn state(mut self, state: EntryState) -> Self {
        self.state = Some(state);
        self
    }

    /// Chooses the events that were accepted at `time` or later.
    pub fn since(mut self, time: SystemTime) -> Self {
        self.since = Some(time);
        self
    }

    /// Chooses the events that were accepted before `time`.
    pub fn until(mut self, time: SystemTime) -> Self {
        self.until = Some(time);
        self
    }

    /// Chooses by the inbox's own numbers, which [`Entry::id`](super::Entry::id) gives. `id..=id` is
    /// one entry.
    pub fn entry_ids(mut self, ids: RangeInclusive<u64>) -> Self {
        self.entries = Some(ids);
        self
    }

    /// Chooses the events that [`Inbox::replay`](super::Inbox::replay) can run again: those that are
    /// done or dead, and have their body.
    pub fn replayable(mut self) -> Self {
        self.is_replayable = true;
        self
    }

    /// Whether no part is set.
    pub fn is_empty(&self) -> bool {
        *self == Self::new()
    }

    pub(super) fn condition(&self) -> Condition {
        let mut parts = vec![Condition::Matches(Box::new(self.clone()))];
        parts.extend(self.is_replayable.then(transition::is_replayable));
        Condition::All(parts)
    }
}
