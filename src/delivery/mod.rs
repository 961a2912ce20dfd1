//! The verified event that a handler is given, and the key that it is remembered by.

mod event_keys;
#[cfg(feature = "receiver")]
mod event_type;
mod key;
mod lazy_text;
#[cfg(feature = "receiver")]
mod notes;
mod record;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
#[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
pub(crate) use event_keys::EventKeys;
pub use key::Key;
#[cfg(feature = "receiver")]
pub(crate) use notes::{Note, Notes};
#[cfg(feature = "sqlx-0_9")]
pub(crate) use record::HeldRow;
#[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
pub(crate) use record::{Derived, Origin, Run};
pub(crate) use record::{Receipt, Record};
use serde::Deserialize;

use crate::scheme::Coverage;
use crate::verify::Verified;
use crate::wire::{JsonError, json};

/// A verified delivery, owned and cheap to clone: what a handler is given.
///
/// It comes from a receiver, from an inbox, or from [`Verified::to_delivery`](crate::Verified::to_delivery).
/// In axum and actix-web it is an extractor.
#[derive(Clone)]
pub struct Delivery(pub(crate) Arc<Record>);

impl Verified<'_> {
    /// Copies this into a [`Delivery`] whose dedup key is in `scope`, which may be empty.
    pub fn to_delivery(&self, scope: &str) -> Delivery {
        let receipt = Receipt { scope: scope.into(), ..Receipt::default() };
        Delivery(Record::new(self, Bytes::copy_from_slice(self.body()), receipt))
    }
}

impl Delivery {
    /// The scheme's name.
    pub fn sender(&self) -> &str {
        self.0.sender()
    }

    /// The event's id. See [`Verified::event_id`](crate::Verified::event_id).
    pub fn event_id(&self) -> Option<Cow<'_, str>> {
        self.0.event_id().map(Cow::Borrowed)
    }

    /// The event's type. See [`Verified::event_type`](crate::Verified::event_type).
    pub fn event_type(&self) -> Option<Cow<'_, str>> {
        self.0.event_type().map(Cow::Borrowed)
    }

    /// The body, exactly as it arrived.
    pub fn body(&self) -> &[u8] {
        &self.0.body
    }

    /// Parses the body as JSON. If it is the form `payload=…`, which GitHub and Slack can send, this
    /// parses the JSON inside.
    ///
    /// # Errors
    /// The body is not JSON, or does not fit `T`.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, JsonError> {
        json::parse(self.0.json_bytes())
    }

    /// Parses a form body, as Twilio, Braintree and Slack's commands have. With no body, it parses the
    /// [signed query](Self::signed_query). Feature `form`, which `receiver` brings.
    ///
    /// # Errors
    /// The fields do not fit `T`.
    ///
    /// ```
    /// #[derive(serde::Deserialize)]
    /// #[serde(rename_all = "PascalCase")]
    /// struct Sms {
    ///     from: String,
    ///     body: String,
    /// }
    /// # use hookproof::testing::{Sample, TestSender};
    /// # let delivery = TestSender::new(hookproof::senders::twilio()).delivery(&Sample::bytes("From=%2B15550100&Body=Hi+there"));
    ///
    /// let sms: Sms = delivery.form()?;
    /// assert_eq!((&*sms.from, &*sms.body), ("+15550100", "Hi there"));
    /// # Ok::<(), hookproof::FormError>(())
    /// ```
    #[cfg(feature = "form")]
    pub fn form<'a, T: Deserialize<'a>>(&'a self) -> Result<T, crate::wire::FormError> {
        crate::wire::form::parse(self.body(), self.signed_query())
    }

    /// How much of the body the signature covers. What it does not cover, a replay can have changed.
    pub fn coverage(&self) -> Coverage {
        self.0.coverage
    }

    /// The URL's query, or as much of it as the scheme signs.
    pub fn signed_query(&self) -> Option<&str> {
        self.0.signed_query.as_deref()
    }

    /// Which secret matched, counted from 0 in the order given.
    pub fn secret_index(&self) -> usize {
        self.0.secret_index
    }

    /// A header that the scheme [keeps](crate::scheme::SchemeBuilder::keep_header), such as
    /// Shopify's `X-Shopify-Shop-Domain`. Only a receiver fills these in.
    ///
    /// No signature covers it: whoever replays a request can change it.
    pub fn unsigned_header(&self, name: &str) -> Option<&str> {
        let header = self.0.headers.iter().find(|(kept, _)| kept.eq_ignore_ascii_case(name));
        header.map(|(_, value)| value.as_str())
    }

    /// The receiver's scope. Empty if there is none.
    pub fn scope(&self) -> &str {
        &self.0.scope
    }

    /// The id that a per-tenant receiver's lookup gave.
    pub fn tenant(&self) -> Option<&str> {
        self.0.tenant.as_deref()
    }

    /// The dedup key. `None` where the signed bytes do not tell a resend from a new event.
    pub fn key(&self) -> Option<&Key> {
        self.0.keys().key.as_ref()
    }

    /// A second dedup key, for a sender whose retries can have another [`key`](Self::key) because it
    /// signs each afresh. All attempts at one event share it.
    ///
    /// A receiver and an inbox count a delivery as a duplicate if either key is finished. If you keep
    /// keys in a table of your own, store and check both.
    pub fn retry_key(&self) -> Option<&Key> {
        self.0.keys().retry_key.as_ref()
    }

    /// A key for one item of a batch, in this delivery's sender, scope and tenant.
    ///
    /// `item_id` must be unique among all of the sender's items, not only within this batch. An
    /// empty one names nothing, so it gets a new key each time and its item always runs.
    pub fn item_key(&self, item_id: impl AsRef<[u8]>) -> Key {
        self.0.key_with(|family, scope| match item_id.as_ref() {
            [] => Key::unique(family, scope, self.received_at()),
            id => Key::of_item(family, scope, id),
        })
    }

    /// How long this event is remembered once it is finished.
    pub fn retention(&self) -> Duration {
        self.0.retention
    }

    /// When the request was verified. From an inbox, it is when the inbox accepted it.
    pub fn received_at(&self) -> SystemTime {
        self.0.received_at
    }

    /// Which attempt at this event a worker is making, counted from 1. `None` outside a worker.
    ///
    /// A requeue or a replay starts the count again, and an attempt that ended with
    /// `HandlerError::retry_after` is not counted.
    pub fn attempt(&self) -> Option<u32> {
        self.0.run.as_ref().map(|run| run.attempt)
    }

    /// In a worker, what the function given to `Inbox::trace_context` returned during the request
    /// that brought this event.
    pub fn trace_context(&self) -> Option<&str> {
        self.0.run.as_ref()?.trace_context.as_deref()
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delivery")
            .field("sender", &self.sender())
            .field("scope", &self.0.scope)
            .field("tenant", &self.0.tenant)
            .field("event_id", &self.event_id())
            .field("event_type", &self.event_type())
            .field("body_len", &self.0.body.len())
            .finish_non_exhaustive()
    }
}
