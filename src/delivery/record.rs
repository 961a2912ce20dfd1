//! The fields of a delivery. Its id, type and keys are worked out when they are first asked for.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use bytes::Bytes;

use super::Key;
#[cfg(feature = "receiver")]
use super::Notes;
use super::event_keys::EventKeys;
use super::lazy_text::LazyText;
use crate::scheme::Coverage;
use crate::verify::{Event, OwnedEvent, Verified};
use crate::wire::form;

/// [`Delivery`](super::Delivery)'s methods describe these.
#[derive(Clone)]
pub(crate) struct Record {
    pub(crate) origin: Origin,
    pub(crate) scope: Arc<str>,
    pub(crate) tenant: Option<String>,
    pub(crate) coverage: Coverage,
    pub(crate) retention: Duration,
    pub(crate) signed_query: Option<String>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) secret_index: usize,
    pub(crate) body: Bytes,
    pub(crate) received_at: SystemTime,
    pub(crate) run: Option<Box<Run>>,
    #[cfg(feature = "receiver")]
    pub(crate) notes: Notes,
    pub(crate) derived: Derived,
}

/// What a receiver adds to a verified request.
#[derive(Default)]
pub(crate) struct Receipt {
    pub(crate) scope: Arc<str>,
    pub(crate) tenant: Option<String>,
    /// In place of the scheme's.
    pub(crate) retention: Option<Duration>,
    pub(crate) headers: Vec<(String, String)>,
}

#[derive(Clone)]
pub(crate) enum Origin {
    Request(OwnedEvent),
    /// The id, the type and the keys were stored too.
    #[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
    Inbox {
        sender: String,
        family: String,
    },
}

/// Each of these can take a pass over the body, and many deliveries are never asked for it.
#[derive(Clone, Default)]
pub(crate) struct Derived {
    signed_id: LazyText,
    unsigned_id: LazyText,
    plain_type: LazyText,
    form_type: LazyText,
    keys: OnceLock<EventKeys>,
    /// The JSON inside a form body.
    form_payload: OnceLock<Option<Vec<u8>>>,
}

/// A worker's attempt at a stored delivery.
#[derive(Clone)]
pub(crate) struct Run {
    pub(crate) attempt: u32,
    pub(crate) trace_context: Option<String>,
    #[cfg(feature = "sqlx-0_9")]
    pub(crate) row: HeldRow,
}

/// What it takes to finish an inbox's row from inside its handler.
#[cfg(feature = "sqlx-0_9")]
#[derive(Clone)]
pub(crate) struct HeldRow {
    pub(crate) id: i64,
    pub(crate) owner: String,
    pub(crate) keep_body: Duration,
    /// In Unix milliseconds.
    pub(crate) started_at: i64,
}

#[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
impl Derived {
    pub(crate) fn stored(id: Option<String>, event_type: Option<String>, keys: EventKeys) -> Self {
        let (signed_id, plain_type, keys) = (id.into(), event_type.into(), keys.into());
        Self { signed_id, plain_type, keys, ..Self::default() }
    }
}

impl Record {
    /// `body` must hold the same bytes as `verified`'s body.
    pub(crate) fn new(verified: &Verified<'_>, body: Bytes, receipt: Receipt) -> Arc<Self> {
        let Receipt { scope, tenant, retention, headers } = receipt;
        Arc::new(Self {
            origin: Origin::Request(verified.to_owned_event()),
            scope,
            tenant,
            coverage: verified.coverage(),
            signed_query: verified.signed_query().map(str::to_owned),
            headers,
            secret_index: verified.secret_index(),
            retention: verified.verifier().retention(retention),
            body,
            received_at: verified.checked_at(),
            run: None,
            #[cfg(feature = "receiver")]
            notes: Notes::default(),
            derived: Derived::default(),
        })
    }

    pub(crate) fn sender(&self) -> &str {
        match &self.origin {
            Origin::Request(event) => &event.scheme().name,
            #[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
            Origin::Inbox { sender, .. } => sender,
        }
    }

    /// The sender's name in keys.
    pub(crate) fn family(&self) -> &str {
        match &self.origin {
            Origin::Request(event) => &event.scheme().family,
            #[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
            Origin::Inbox { family, .. } => family,
        }
    }

    /// `None` for a delivery from an inbox.
    pub(crate) fn event(&self) -> Option<Event<'_, '_>> {
        match &self.origin {
            Origin::Request(event) => Some(event.with_body(&self.body)),
            #[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
            Origin::Inbox { .. } => None,
        }
    }

    pub(crate) fn event_id(&self) -> Option<&str> {
        self.signed_id().or_else(|| self.text(&self.derived.unsigned_id, Event::unsigned_id))
    }

    fn signed_id(&self) -> Option<&str> {
        self.text(&self.derived.signed_id, Event::signed_id)
    }

    pub(crate) fn event_type(&self) -> Option<&str> {
        self.plain_type().or_else(|| self.text(&self.derived.form_type, Event::form_type))
    }

    /// The type, where it is not inside a form.
    pub(crate) fn plain_type(&self) -> Option<&str> {
        self.text(&self.derived.plain_type, Event::plain_type)
    }

    fn text<'a>(
        &'a self,
        known: &'a LazyText,
        find: fn(&Event<'a, 'a>) -> Option<Cow<'a, str>>,
    ) -> Option<&'a str> {
        known.get_or_find(&self.body, || find(&self.event()?))
    }

    pub(crate) fn keys(&self) -> &EventKeys {
        self.derived.keys.get_or_init(|| {
            let Some(event) = self.event() else { return EventKeys::default() };
            EventKeys::of(&event, &self.scope, self.signed_id()).map(|key| self.with_tenant(key))
        })
    }

    /// Makes `key` the only key.
    #[cfg(feature = "receiver")]
    pub(crate) fn set_key(&mut self, key: Key) {
        self.derived.keys = EventKeys { key: Some(key), retry_key: None }.into();
    }

    /// A key in this delivery's sender, scope and tenant.
    pub(crate) fn key_with(&self, encode: impl FnOnce(&str, &str) -> Key) -> Key {
        self.with_tenant(encode(self.family(), &self.scope))
    }

    /// A key that equals no other, for an event or an item that must always run.
    pub(crate) fn unique_key(&self) -> Key {
        self.key_with(|family, scope| Key::unique(family, scope, self.received_at))
    }

    /// The key for a name that one of the user's functions has given.
    #[cfg(feature = "receiver")]
    pub(crate) fn custom_key(&self, name: &str) -> Key {
        self.key_with(|family, scope| Key::of_custom(family, scope, name.as_bytes()))
    }

    fn with_tenant(&self, key: Key) -> Key {
        self.tenant.iter().fold(key, |key, tenant| key.for_tenant(tenant))
    }

    pub(super) fn json_bytes(&self) -> &[u8] {
        let payload = self.derived.form_payload.get_or_init(|| form::payload(&self.body));
        payload.as_deref().unwrap_or(&self.body)
    }
}
