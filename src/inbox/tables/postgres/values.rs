//! Turns the tables' rows into parameters, and back.

use bytes::Bytes;
use percent_encoding::{AsciiSet, percent_decode_str, utf8_percent_encode};

use crate::inbox::event::hash_of_event_id;
use crate::inbox::state::State;
use crate::inbox::tables::columns::Columns;
use crate::inbox::tables::rows::{Cause, Grain, JobResult, NewEvent, Pickup, Search, Verdict};
use crate::storage::StoreError;
use crate::storage::postgres::{Column, Row, Value};

/// With all that is not ASCII. No database can hold a NUL in text, and only some hold every other character.
const ENCODED: &AsciiSet = &AsciiSet::EMPTY.add(0).add(b'%');

fn encode(outside_text: &str) -> String {
    utf8_percent_encode(outside_text, ENCODED).to_string()
}

fn encoded(outside_text: Option<&String>) -> Value {
    outside_text.map(|text| encode(text)).into()
}

/// A regular expression for encoded types, whose `*` stands for whole bytes.
fn type_pattern(pattern: &str) -> String {
    let piece = |char: char| match char {
        '*' => "(?:[^%]|%..)*".to_owned(),
        _ if char.is_ascii_punctuation() => format!("\\{char}"),
        _ => char.to_string(),
    };
    format!("^{}$", encode(pattern).chars().map(piece).collect::<String>())
}

/// The twelve parameters for an event's columns and its body's.
pub(super) fn of_event(new: NewEvent) -> [Value; 12] {
    let (stored, event) = (&new.delivery, &new.delivery.event);
    [
        event.stored_key.clone().into(),
        encoded(Some(&event.sender)),
        encoded(Some(&event.scope)),
        encoded(event.tenant.as_ref()),
        encoded(event.event_id.as_ref()),
        encoded(event.event_type.as_ref()),
        encoded(event.full_type.as_ref()),
        stored.retention_ms.into(),
        new.keep_ms.into(),
        new.order_key.into(),
        new.delivery.request.into(),
        Value::Bytes(new.delivery.body),
    ]
}

pub(super) fn of_grain(grain: Grain) -> Value {
    Value::from(match grain {
        Grain::Tenant => "tenant",
        Grain::Type => "type",
        Grain::Event => "event",
        Grain::Suspect => "suspect",
    })
}

pub(super) fn of_exchange(results: &[JobResult], pickup: &Pickup) -> Vec<Value> {
    let cause = |result: &JobResult| match result.cause {
        Cause::Attempt => "attempt",
        Cause::Postponement => "postponement",
        Cause::HandBack => "hand-back",
        Cause::Lapse => "lapse",
    };
    let succeeded = results.iter().filter(|result| result.state == State::Done);
    vec![
        succeeded.map(|result| result.lease.owner).collect(),
        results.iter().map(|result| result.lease.event).collect(),
        results.iter().map(|result| result.lease.owner).collect(),
        results.iter().map(|result| result.queued_at).collect(),
        results.iter().map(|result| result.order_key.clone()).collect(),
        results.iter().map(cause).collect(),
        results.iter().map(|result| result.state.as_str()).collect(),
        results.iter().map(|result| result.delay_ms).collect(),
        results.iter().map(|result| result.error.clone()).collect(),
        results.iter().map(JobResult::history_line).collect(),
        pickup.number.into(),
        pickup.lease_ms.into(),
        of_grain(pickup.grain),
        pickup.shares.iter().map(|share| share.queue.name).collect(),
        pickup.shares.iter().map(|share| share.size as i64).collect(),
        pickup.shares.iter().map(|share| share.floor).collect(),
    ]
}

/// Takes the first two columns of an exchange's row. `None` if the rest is a job.
pub(super) fn read_verdict(row: &mut Row) -> Result<Option<(usize, Verdict)>, StoreError> {
    let (place, verdict) = (row.optional_integer()?, row.text()?);
    let verdict = match verdict.as_deref() {
        Some("locked") => Verdict::Locked,
        Some("committed") => Verdict::Committed,
        _ => Verdict::Gone,
    };
    Ok(place.map(|place| (place as usize - 1, verdict)))
}

pub(super) fn of_search(Search { filter, ids, limit }: Search) -> Vec<Value> {
    vec![
        (*ids.start()).into(),
        (*ids.end()).into(),
        limit.into(),
        encoded(filter.sender.as_ref()),
        encoded(filter.scope.as_ref()),
        encoded(filter.tenant.as_ref()),
        encoded(filter.event_id.as_ref()),
        filter.event_id.as_deref().map(hash_of_event_id).into(),
        filter.event_type.as_deref().map(type_pattern).into(),
        filter.times().map(|times| times.start).into(),
        filter.times().map(|times| times.end).into(),
        filter.state.map(|state| state.states()[0].as_str()).into(),
        i64::from(filter.is_replayable).into(),
    ]
}

/// The first column of a statement's first row, or else `NULL`.
pub(super) fn first<T: Column>(rows: Vec<Row>) -> Result<T, StoreError> {
    rows.into_iter().next().unwrap_or_else(|| Row::new(vec![Value::Null])).get()
}

impl Columns for Row {
    type Error = StoreError;

    fn integer(&mut self) -> Result<i64, StoreError> {
        self.get()
    }

    fn optional_integer(&mut self) -> Result<Option<i64>, StoreError> {
        self.get()
    }

    fn text(&mut self) -> Result<Option<String>, StoreError> {
        self.get()
    }

    fn outside_text(&mut self) -> Result<Option<String>, StoreError> {
        let decode = |text: String| match text.contains('%') {
            true => percent_decode_str(&text).decode_utf8_lossy().into_owned(),
            false => text,
        };
        Ok(self.text()?.map(decode))
    }

    fn bytes(&mut self) -> Result<Option<Bytes>, StoreError> {
        self.get()
    }
}
