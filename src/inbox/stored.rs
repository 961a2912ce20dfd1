//! A delivery as an inbox keeps it. This is stored data: fields may be added, and never renamed.

use std::time::Duration;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::json;

use crate::delivery::{Delivery, Key, Record};
use crate::storage::{StoreError, StoreErrorKind, millis};

/// `event` and `request` are JSON, because that carries any id through a `text` column, even one
/// with a NUL.
pub(super) struct StoredDelivery {
    pub(super) key: String,
    pub(super) retention_ms: i64,
    /// Kept for as long as the key.
    pub(super) event: String,
    /// Dropped with the body, once the event is finished.
    pub(super) request: String,
    pub(super) body: Bytes,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub(super) struct Event {
    pub(super) sender: String,
    pub(super) scope: String,
    pub(super) tenant: Option<String>,
    pub(super) id: Option<String>,
    #[serde(rename = "type")]
    pub(super) event_type: Option<String>,
}

#[derive(Deserialize)]
struct Request {
    family: String,
    has_key: bool,
    secret_index: usize,
    query: Option<String>,
    headers: Vec<(String, String)>,
}

impl StoredDelivery {
    pub(super) fn of(delivery: &Delivery) -> Self {
        let record = &*delivery.0;
        let fresh_key = || record.with_tenant(Key::unique(&record.family, &record.scope));
        let event = json!({
            "sender": record.sender,
            "scope": record.scope,
            "tenant": record.tenant,
            "id": record.event_id,
            "type": record.event_type,
        });
        let request = json!({
            "family": record.family,
            "has_key": record.key.is_some(),
            "secret_index": record.secret_index,
            "query": record.signed_query,
            "headers": record.headers,
        });
        Self {
            key: record.key.clone().unwrap_or_else(fresh_key).0,
            retention_ms: millis(record.retention),
            event: event.to_string(),
            request: request.to_string(),
            body: record.body.clone(),
        }
    }

    pub(super) fn into_delivery(self) -> Result<Delivery, StoreError> {
        let unreadable = |_| {
            let message = format!("the stored delivery {:?} cannot be read", self.key);
            StoreError::of(StoreErrorKind::Corrupt, message)
        };
        let event: Event = serde_json::from_str(&self.event).map_err(unreadable)?;
        let request: Request = serde_json::from_str(&self.request).map_err(unreadable)?;
        Ok(Delivery::from(Record {
            sender: event.sender,
            family: request.family,
            scope: event.scope,
            tenant: event.tenant,
            key: request.has_key.then_some(Key(self.key)),
            retention: Duration::from_millis(self.retention_ms.unsigned_abs()),
            event_id: event.id,
            event_type: event.event_type,
            signed_query: request.query,
            headers: request.headers,
            secret_index: request.secret_index,
            body: self.body,
        }))
    }
}
