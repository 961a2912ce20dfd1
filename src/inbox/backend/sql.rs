//! Writes a transition as SQL, for any database. A statement must call the table `entry`.

use crate::inbox::transition::{Change, Condition, Due, Transition};
use crate::storage::millis;

/// Collects the parameters of one statement. A back end supplies only what its dialect spells in its
/// own way. Outside text is always bound, so a statement's text depends on no value.
pub(super) trait SqlWriter {
    const TABLE: &'static str;
    /// The assignments that drop the body, if it is in the same table.
    const DROP_BODY: Option<&'static str>;

    /// Each of these returns the parameter's placeholder.
    fn bind_integer(&mut self, value: i64) -> String;
    fn bind_text(&mut self, value: &str) -> String;
    /// The current time on the database's clock.
    fn now(&mut self) -> String;
    /// An expression in milliseconds, as something that can be added to a time.
    fn interval(millis: &str) -> String;

    /// An `UPDATE` of those of `rows` that meet the condition. `rows` is an SQL condition too.
    fn update(&mut self, rows: &str, transition: &Transition) -> String {
        let (table, changes) = (Self::TABLE, self.assignments(&transition.changes));
        let condition = self.condition(&transition.condition);
        format!("UPDATE {table} AS entry SET {changes} WHERE {rows} AND {condition}")
    }

    /// A `SELECT` of the ids of the `limit` rows that meet `condition` and are due earliest.
    fn earliest(&mut self, condition: &Condition, limit: &str) -> String {
        let (table, condition) = (Self::TABLE, self.condition(condition));
        format!("SELECT id FROM {table} AS entry WHERE {condition} ORDER BY due_at LIMIT {limit}")
    }

    fn condition(&mut self, condition: &Condition) -> String {
        let mut join = |conditions: &[Condition], operator| {
            let parts: Vec<_> = conditions.iter().map(|part| self.condition(part)).collect();
            format!("({})", parts.join(operator))
        };
        match condition {
            Condition::All(conditions) => join(conditions, " AND "),
            Condition::Any(conditions) => join(conditions, " OR "),
            Condition::Always => "true".to_owned(),
            Condition::IsIn(state) => format!("entry.state = '{}'", state.as_str()),
            Condition::IsDue => format!("entry.due_at <= {}", self.now()),
            Condition::IsOwnedBy(owner) => format!("entry.owner = {}", self.bind_text(owner)),
            Condition::Has(counters) => format!(
                "(entry.attempts = {} AND entry.lapses = {} AND entry.alone = {})",
                self.bind_integer(counters.attempts),
                self.bind_integer(counters.lapses),
                counters.is_alone
            ),
            // `min` always takes one step in the index. For `EXISTS`, PostgreSQL may scan the table.
            Condition::NoRowIsIn(state) => format!(
                "(SELECT min(due_at) FROM {} WHERE state = '{}') IS NULL",
                Self::TABLE,
                state.as_str()
            ),
        }
    }

    fn assignments(&mut self, changes: &[Change]) -> String {
        let assignments = changes.iter().filter_map(|change| {
            let mut text_or_null = |text: &Option<String>| {
                text.as_ref().map_or("NULL".into(), |text| self.bind_text(text))
            };
            Some(match change {
                Change::SetOwner(owner) => format!("owner = {}", text_or_null(owner)),
                Change::SetError(error) => format!("last_error = {}", text_or_null(error)),
                Change::SetState(state) => format!("state = '{}'", state.as_str()),
                Change::SetDue(due) => format!("due_at = {}", self.due(*due)),
                Change::SetAlone(is_alone) => format!("alone = {is_alone}"),
                Change::CountAttempt => "attempts = entry.attempts + 1".to_owned(),
                Change::CountLapse => "lapses = entry.lapses + 1".to_owned(),
                Change::ResetCounters => "attempts = 0, lapses = 0".to_owned(),
                Change::DropBody => Self::DROP_BODY?.to_owned(),
            })
        });
        assignments.collect::<Vec<_>>().join(", ")
    }

    fn due(&mut self, due: Due) -> String {
        let delay = match due {
            Due::Now => return self.now(),
            Due::WhenReceived => return "entry.received_at".to_owned(),
            Due::In(delay) => self.bind_integer(millis(delay)),
            Due::AfterRetention => "entry.retention_ms".to_owned(),
        };
        format!("{} + {}", self.now(), Self::interval(&delay))
    }
}
