//! Makes a delivery of each item of a batch.

use std::borrow::Cow;
use std::sync::Arc;

use super::record::{Derived, Origin};
use super::{Delivery, Key, Record};
use crate::crypto::sha256;
use crate::scheme::Batch;
use crate::wire::json::{self, Pointer};

/// Each item gets a copy of its batch's type, so a longer one would multiply the batch's size.
const MAX_SHARED_TYPE: usize = 1024;

impl Record {
    /// The bytes of each item, if this is a batch whose signature covers them.
    pub(crate) fn batch_items(&self) -> Vec<&[u8]> {
        let Some(event) = self.event().filter(|event| event.trusts_body()) else {
            return Vec::new();
        };
        let items_at = |array: &Pointer| json::items(json::raw(&self.body, array.keys())?);
        event.scheme.batch.arrays.iter().find_map(items_at).unwrap_or_default()
    }

    /// A delivery for each of the [`batch_items`](Self::batch_items).
    pub(crate) fn split(&self, batch: &Batch, items: Vec<&[u8]>) -> Vec<Delivery> {
        let shared_type = self.event_type().filter(|text| text.len() <= MAX_SHARED_TYPE);
        let batch_digest = self.key().map(|key| sha256(key.as_str().as_bytes()));
        let named = |name: &str, digest| {
            self.key_with(|family, scope| Key::of_item_in(family, scope, name, digest))
        };
        let delivery = |(index, item): (usize, &[u8])| {
            let text = |places: &[Pointer]| {
                places.iter().find_map(|place| json::text(item, place.keys())).map(Cow::into_owned)
            };
            let id = text(&batch.item_id);
            let event_type = shared_type.map(str::to_owned).or_else(|| text(&batch.item_type));
            let is_unique = batch
                .has_unique_ids
                .zip(event_type.as_deref())
                .is_none_or(|(test, kind)| test(kind));
            let key = match (id.as_ref().filter(|_| is_unique), batch.fingerprint) {
                (Some(id), None) => {
                    Some(self.key_with(|family, scope| Key::of_item(family, scope, id.as_bytes())))
                }
                (Some(id), Some(fingerprint)) => fingerprint(item).map(|digest| named(id, digest)),
                (None, _) => batch_digest.map(|digest| named(&index.to_string(), digest)),
            };
            let (sender, family) = (self.sender().to_owned(), self.family().to_owned());
            Delivery(Arc::new(Self {
                origin: Origin::Inbox { sender, family, item_index: Some(index) },
                scope: self.scope.clone(),
                tenant: self.tenant.clone(),
                signed_query: self.signed_query.clone(),
                headers: self.headers.clone(),
                body: self.body.slice_ref(item),
                signed_head: None,
                run: None,
                recorded: Default::default(),
                derived: Derived::stored(id, event_type, key),
                ..*self
            }))
        };
        items.into_iter().enumerate().map(delivery).collect()
    }
}
