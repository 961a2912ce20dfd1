use std::ops::RangeInclusive;
use std::time::SystemTime;

use super::EntryState;
use super::transition::{self, Condition};

/// A set of conditions that selects events in an inbox, to find, count, replay or erase them, or to
/// limit a worker to them.
///
/// An event must meet every condition that is set. Setting a condition again replaces its earlier
/// value. Text must match exactly, including letter case. The only wildcard is `*` in an event
/// type.
///
/// # Examples
///
/// ```
/// use std::time::{Duration, SystemTime};
/// use hookproof::inbox::Filter;
///
/// # #[tokio::main] async fn main() -> Result<(), hookproof::HandlerError> {
/// # let stripe = hookproof::testing::TestSender::new(hookproof::senders::stripe());
/// # let event = hookproof::testing::samples::for_scheme(&hookproof::senders::stripe());
/// # let inbox = hookproof::inbox::Inbox::sqlite(":memory:").await?;
/// # inbox.accept(stripe.delivery(&event.clone().id("evt_1").event_type("invoice.paid"))).await?;
/// # inbox.accept(stripe.delivery(&event)).await?;
/// let yesterday = SystemTime::now() - Duration::from_secs(24 * 3600);
/// let filter = Filter::new().sender("stripe").event_type("invoice.*").since(yesterday);
/// let recent_invoices = inbox.count(&filter).await?;
/// # assert_eq!(recent_invoices, 1);
/// # Ok(()) }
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
    /// Creates a filter with no conditions, which every event meets.
    pub fn new() -> Self {
        Self::default()
    }

    /// Selects the events of the sender whose scheme has this name, such as `stripe`.
    pub fn sender(mut self, name: impl Into<String>) -> Self {
        self.sender = Some(name.into());
        self
    }

    /// Selects the events that came through a receiver with this scope. An empty string selects the
    /// events of receivers that have no scope.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.scope = Some(scope.into());
        self
    }

    /// Selects the events of one tenant, by the id that a per-tenant receiver's lookup returned.
    pub fn tenant(mut self, id: impl Into<String>) -> Self {
        self.tenant = Some(id.into());
        self
    }

    /// Selects the events whose type matches `pattern`.
    ///
    /// A `*` matches any text, including dots. If the sender puts an action in the body, as GitHub
    /// does, both `pull_request` and `pull_request.opened` match. For an event that was stored by
    /// hookproof 0.1.0, only the form without the action matches.
    pub fn event_type(mut self, pattern: impl Into<String>) -> Self {
        self.event_type = Some(pattern.into());
        self
    }

    /// Selects events by the id that the sender gave them, whether or not that id is signed.
    pub fn event_id(mut self, id: impl Into<String>) -> Self {
        self.event_id = Some(id.into());
        self
    }

    /// Selects the events that are in `state`.
    pub fn state(mut self, state: EntryState) -> Self {
        self.state = Some(state);
        self
    }

    /// Selects the events that were accepted at `time` or later.
    pub fn since(mut self, time: SystemTime) -> Self {
        self.since = Some(time);
        self
    }

    /// Selects the events that were accepted before `time`.
    pub fn until(mut self, time: SystemTime) -> Self {
        self.until = Some(time);
        self
    }

    /// Selects events by the inbox's own ids, which [`Entry::id`](super::Entry::id) returns. Pass
    /// `id..=id` to select one entry.
    pub fn entry_ids(mut self, ids: RangeInclusive<u64>) -> Self {
        self.entries = Some(ids);
        self
    }

    /// Selects the events that [`Inbox::replay`](super::Inbox::replay) can run again: those that
    /// are done or dead, and still have their body.
    pub fn replayable(mut self) -> Self {
        self.is_replayable = true;
        self
    }

    /// Returns `true` if no condition is set.
    pub fn is_empty(&self) -> bool {
        *self == Self::new()
    }

    pub(super) fn condition(&self) -> Condition {
        let mut parts = vec![Condition::Matches(Box::new(self.clone()))];
        parts.extend(self.is_replayable.then(transition::is_replayable));
        Condition::All(parts)
    }
}
