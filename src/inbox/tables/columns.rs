//! Reads the rows that both databases return. A column of the wrong type is an error.

use bytes::Bytes;

use super::rows::{EntryRow, Head, HeldJob, Queue, TakenJob, Tally};
use crate::inbox::event::Event;
use crate::inbox::state::State;
use crate::inbox::stored::StoredDelivery;

/// One row. Each method takes the next columns, in the order in which it names them.
pub(super) trait Columns {
    type Error;

    fn integer(&mut self) -> Result<i64, Self::Error>;
    fn optional_integer(&mut self) -> Result<Option<i64>, Self::Error>;
    fn text(&mut self) -> Result<Option<String>, Self::Error>;
    /// Text that a sender or a tenant has chosen.
    fn outside_text(&mut self) -> Result<Option<String>, Self::Error>;
    fn bytes(&mut self) -> Result<Option<Bytes>, Self::Error>;

    fn state(&mut self) -> Result<State, Self::Error> {
        Ok(State::parse(&self.text()?.unwrap_or_default()))
    }

    /// An erased event is empty but for its id.
    fn event(&mut self) -> Result<Event, Self::Error> {
        Ok(Event {
            id: self.integer()?,
            received_at: self.optional_integer()?.unwrap_or_default(),
            stored_key: self.text()?,
            sender: self.outside_text()?.unwrap_or_default(),
            scope: self.outside_text()?.unwrap_or_default(),
            tenant: self.outside_text()?,
            event_id: self.outside_text()?,
            event_type: self.outside_text()?,
            full_type: self.outside_text()?,
        })
    }

    /// One whose body is missing cannot be read as a `Delivery`, and so becomes a dead letter.
    fn delivery(&mut self) -> Result<StoredDelivery, Self::Error> {
        Ok(StoredDelivery {
            event: self.event()?,
            retention_ms: self.optional_integer()?.unwrap_or_default(),
            request: self.text()?.unwrap_or_default(),
            body: self.bytes()?.unwrap_or_default(),
        })
    }

    fn queue(&mut self) -> Result<Queue, Self::Error> {
        Ok(Queue { name: self.integer()?, tenant: self.integer()? })
    }

    fn head(&mut self) -> Result<Head, Self::Error> {
        Ok(Head {
            queue: self.queue()?,
            due_at: self.integer()?,
            read_at: self.integer()?,
            event: self.event()?,
        })
    }

    fn taken_job(&mut self) -> Result<TakenJob, Self::Error> {
        Ok(TakenJob {
            queue: self.queue()?,
            due_at: self.integer()?,
            queued_at: self.integer()?,
            started_at: self.integer()?,
            attempts: self.integer()?,
            lapses: self.integer()?,
            order_key: self.text()?,
            delivery: self.delivery()?,
        })
    }

    fn held_job(&mut self) -> Result<HeldJob, Self::Error> {
        Ok(HeldJob {
            state: self.state()?,
            owner: self.optional_integer()?,
            held_until: self.optional_integer()?.unwrap_or_default(),
            read_at: self.integer()?,
            queued_at: self.integer()?,
            attempts: self.integer()?,
            lapses: self.integer()?,
            is_alone: self.integer()? != 0,
            order_key: self.text()?,
            event: self.event()?,
        })
    }

    fn entry(&mut self) -> Result<EntryRow, Self::Error> {
        Ok(EntryRow {
            state: self.state()?,
            attempts: self.optional_integer()?.unwrap_or_default(),
            last_error: self.text()?,
            due_at: self.optional_integer()?,
            has_body: self.integer()? != 0,
            history: self.text()?,
            started_at: self.optional_integer()?,
            event: self.event()?,
        })
    }

    fn tally(&mut self) -> Result<Tally, Self::Error> {
        Ok(Tally {
            read_at: self.integer()?,
            pending: self.integer()?,
            retrying: self.integer()?,
            running: self.integer()?,
            dead: self.integer()?,
            done: self.integer()?,
            unrouted: self.integer()?,
            due: self.integer()?,
            first_due_at: self.optional_integer()?,
            first_queued_at: self.optional_integer()?,
        })
    }
}
