//! What a transition means, on a row in memory. The back ends are tested against this.

use super::{Change, Condition, Due, Transition};
use crate::inbox::state::{Counters, State};

/// Times are whole hours from now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Row {
    pub(crate) state: State,
    pub(crate) due: i64,
    pub(crate) counters: Counters,
    pub(crate) owner: Option<String>,
    pub(crate) error: Option<String>,
    pub(crate) has_body: bool,
}

pub(crate) const RECEIVED: i64 = -3;
pub(crate) const RETENTION: i64 = 10;

impl Row {
    pub(crate) fn accepted() -> Self {
        let counters = Counters::default();
        Self {
            state: State::Pending,
            due: RECEIVED,
            counters,
            owner: None,
            error: None,
            has_body: true,
        }
    }

    /// `inbox` is all the rows that the condition can see.
    pub(crate) fn meets(&self, condition: &Condition, inbox: &[Self]) -> bool {
        match condition {
            Condition::Always => true,
            Condition::IsIn(state) => self.state == *state,
            Condition::IsDue => self.due <= 0,
            Condition::IsOwnedBy(owner) => self.owner.as_ref() == Some(owner),
            Condition::Has(counters) => self.counters == *counters,
            Condition::NoRowIsIn(state) => inbox.iter().all(|row| row.state != *state),
            Condition::All(parts) => parts.iter().all(|part| self.meets(part, inbox)),
            Condition::Any(parts) => parts.iter().any(|part| self.meets(part, inbox)),
        }
    }

    /// Returns whether the row met the condition.
    pub(crate) fn apply(&mut self, transition: &Transition, inbox: &[Self]) -> bool {
        let applies = self.meets(&transition.condition, inbox);
        if applies {
            transition.changes.iter().cloned().for_each(|change| self.change(change));
        }
        applies
    }

    fn change(&mut self, change: Change) {
        match change {
            Change::SetState(state) => self.state = state,
            Change::SetDue(Due::Now) => self.due = 0,
            Change::SetDue(Due::In(delay)) => self.due = delay.as_secs().cast_signed() / 3600,
            Change::SetDue(Due::AfterRetention) => self.due = RETENTION,
            Change::SetDue(Due::WhenReceived) => self.due = RECEIVED,
            Change::SetOwner(owner) => self.owner = owner,
            Change::SetError(error) => self.error = error,
            Change::SetAlone(is_alone) => self.counters.is_alone = is_alone,
            Change::CountAttempt => self.counters.attempts += 1,
            Change::CountLapse => self.counters.lapses += 1,
            Change::ResetCounters => (self.counters.attempts, self.counters.lapses) = (0, 0),
            Change::DropBody => self.has_body = false,
        }
    }
}
