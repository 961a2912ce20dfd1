//! Encrypts and decrypts rows. What it writes, and what it binds that to, is stored data.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;
use bytes::Bytes;

use crate::crypto::CipherKey;
use crate::delivery::Key;
use crate::inbox::event::Event;
use crate::inbox::stored::{Content, Kind, StoredDelivery};
use crate::storage::{StoreError, StoreErrorKind};

/// The tables' SQL knows it too. The data key's number, a colon and the ciphertext follow.
const TEXT_PREFIX: &str = "encrypted:";

/// The default stands for an inbox that is not encrypted, and changes nothing.
pub(in crate::inbox) struct DataKeys {
    pub(super) keys: BTreeMap<i64, CipherKey>,
    /// Events up to this id, and all refused requests, may be in clear text.
    pub(super) clear_until: Option<i64>,
}

impl Default for DataKeys {
    fn default() -> Self {
        Self { keys: BTreeMap::new(), clear_until: Some(i64::MAX) }
    }
}

fn context(fields: &[Option<&str>]) -> Vec<u8> {
    let mut context = Vec::with_capacity(256);
    for field in fields {
        context.extend(field.map_or(u32::MAX, |text| text.len() as u32).to_be_bytes());
        context.extend(field.unwrap_or_default().as_bytes());
    }
    context
}

fn context_of_row(kind: Kind, event: &Event) -> Vec<u8> {
    // With no stored key, the key follows from the other fields.
    context(&[
        Some(if kind == Kind::Event { "event" } else { "refused" }),
        event.stored_key.as_deref(),
        Some(&event.sender),
        Some(&event.scope),
        event.tenant.as_deref(),
        event.event_id.as_deref(),
        event.event_type.as_deref(),
        event.full_type.as_deref(),
    ])
}

/// An error outlasts a redelivery, which can change all of an event but its key.
fn context_of_error(key: &Key) -> Vec<u8> {
    context(&[Some("error"), Some(key.as_str())])
}

impl DataKeys {
    /// The number of the key that new rows get.
    pub(in crate::inbox) fn current(&self) -> Option<i64> {
        self.keys.keys().next_back().copied()
    }

    pub(super) fn has_outdated_rows(&self) -> bool {
        self.keys.len() + usize::from(self.clear_until.is_some()) > 1
    }

    /// Whether the row is in a form that this inbox can have written.
    pub(super) fn expects(&self, kind: Kind, row: &StoredDelivery) -> bool {
        match row.content.data_key {
            Some(number) => self.keys.contains_key(&number),
            None if kind == Kind::Refused => self.clear_until.is_some(),
            None => self.clear_until.is_some_and(|last| (1..=last).contains(&row.event.id)),
        }
    }

    pub(in crate::inbox) fn encrypt(&self, kind: Kind, row: &mut StoredDelivery) {
        let Some((&number, key)) = self.keys.last_key_value() else { return };
        let request = row.content.request.as_deref().unwrap_or_default().as_bytes();
        let parts = [&(request.len() as u32).to_be_bytes(), request, &row.content.body];
        let body = key.encrypt(&context_of_row(kind, &row.event), &parts).into();
        row.content = Content { data_key: Some(number), request: None, body };
    }

    pub(in crate::inbox) fn decrypt(
        &self,
        kind: Kind,
        row: StoredDelivery,
    ) -> Result<StoredDelivery, StoreError> {
        let refuse = |message: &str| StoreError::of(StoreErrorKind::Corrupt, message);
        let Some(number) = row.content.data_key else {
            let message = "the row is in clear text although the inbox is encrypted, so it was \
                           edited or put there, and is not run";
            return if self.expects(kind, &row) { Ok(row) } else { Err(refuse(message)) };
        };
        let (context, body) = (context_of_row(kind, &row.event), row.content.body);
        let decrypt = || {
            let mut body = Bytes::from(self.keys.get(&number)?.decrypt(&context, body.into())?);
            let (length, rest) = body.split_first_chunk()?;
            let request = str::from_utf8(rest.get(..u32::from_be_bytes(*length) as usize)?).ok()?;
            let request = request.to_owned();
            body = body.split_off(size_of::<u32>() + request.len());
            Some(Content { data_key: None, request: Some(request), body })
        };
        let message = "the row was edited or moved after it was encrypted, so it is not run";
        Ok(StoredDelivery { content: decrypt().ok_or_else(|| refuse(message))?, ..row })
    }

    pub(in crate::inbox) fn encrypt_error(&self, event: &Key, error: &str) -> String {
        let Some((number, key)) = self.keys.last_key_value() else { return error.to_owned() };
        let encrypted = key.encrypt(&context_of_error(event), &[error.as_bytes()]);
        format!("{TEXT_PREFIX}{number}:{}", BASE64.encode(encrypted))
    }

    pub(in crate::inbox) fn looks_encrypted(stored: &str) -> bool {
        stored.starts_with(TEXT_PREFIX)
    }

    /// With the number of its key.
    pub(in crate::inbox) fn decrypt_error(
        &self,
        event: &Key,
        stored: &str,
    ) -> Option<(i64, String)> {
        let (number, encrypted) = stored.strip_prefix(TEXT_PREFIX)?.split_once(':')?;
        let (number, key) = self.keys.get_key_value(&number.parse().ok()?)?;
        let error = key.decrypt(&context_of_error(event), BASE64.decode(encrypted).ok()?)?;
        Some((*number, String::from_utf8(error).ok()?))
    }
}
