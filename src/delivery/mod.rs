//! The verified event that a handler is given, and the key that it is remembered by.

mod from_verified;
mod key;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
pub use key::Key;
use serde::Deserialize;

use crate::wire::{JsonError, json};

/// A verified delivery, owned and cheap to clone: what a handler is given.
///
/// It comes from a receiver, from an inbox, or from [`Verified::to_delivery`](crate::Verified::to_delivery).
/// In axum and actix-web it is an extractor.
#[derive(Clone)]
pub struct Delivery(pub(crate) Arc<Record>);

/// The fields of a [`Delivery`], whose methods describe them.
#[derive(Clone)]
pub(crate) struct Record {
    pub(crate) sender: String,
    pub(crate) family: String,
    pub(crate) scope: String,
    pub(crate) tenant: Option<String>,
    pub(crate) key: Option<Key>,
    pub(crate) retention: Duration,
    pub(crate) event_id: Option<String>,
    pub(crate) event_type: Option<String>,
    pub(crate) signed_query: Option<String>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) secret_index: usize,
    pub(crate) body: Bytes,
}

impl Record {
    /// Adds this delivery's tenant to `key`, if it has one.
    pub(crate) fn with_tenant(&self, key: Key) -> Key {
        self.tenant.iter().fold(key, |key, tenant| key.for_tenant(tenant))
    }
}

impl From<Record> for Delivery {
    fn from(record: Record) -> Self {
        Self(Arc::new(record))
    }
}

impl Delivery {
    /// The scheme's name.
    pub fn sender(&self) -> &str {
        &self.0.sender
    }

    /// The event's id. See [`Verified::event_id`](crate::Verified::event_id).
    pub fn event_id(&self) -> Option<Cow<'_, str>> {
        self.0.event_id.as_deref().map(Cow::Borrowed)
    }

    /// The event's type. See [`Verified::event_type`](crate::Verified::event_type).
    pub fn event_type(&self) -> Option<Cow<'_, str>> {
        self.0.event_type.as_deref().map(Cow::Borrowed)
    }

    /// The body, exactly as it arrived.
    pub fn body(&self) -> &[u8] {
        &self.0.body
    }

    /// Parses the body as JSON.
    ///
    /// # Errors
    /// The body is not JSON, or does not fit `T`.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, JsonError> {
        json::parse(&self.0.body)
    }

    /// The URL's query, if the scheme signs it.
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

    /// The dedup key. `None` where nothing tells a resend from a new event, so that it always runs.
    pub fn key(&self) -> Option<&Key> {
        self.0.key.as_ref()
    }

    /// A key for one item of a batch, in this delivery's sender, scope and tenant.
    ///
    /// `item_id` must be unique among all of the sender's items, not only within this batch. An
    /// empty one names nothing, so it gets a new key each time and its item always runs.
    pub fn item_key(&self, item_id: impl AsRef<[u8]>) -> Key {
        let Record { family, scope, .. } = &*self.0;
        self.0.with_tenant(match item_id.as_ref() {
            [] => Key::unique(family, scope),
            id => Key::of_item(family, scope, id),
        })
    }

    /// How long this event is remembered once it is finished.
    pub fn retention(&self) -> Duration {
        self.0.retention
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delivery")
            .field("sender", &self.0.sender)
            .field("scope", &self.0.scope)
            .field("tenant", &self.0.tenant)
            .field("event_id", &self.0.event_id)
            .field("event_type", &self.0.event_type)
            .field("body_len", &self.0.body.len())
            .finish_non_exhaustive()
    }
}
