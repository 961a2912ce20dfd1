//! Chooses the dedup keys of a verified request.

use super::Key;
use crate::crypto::sha256;
use crate::verify::Event;

/// [`Delivery`](super::Delivery)'s methods of the same names describe these.
#[derive(Clone, Default)]
pub(crate) struct EventKeys {
    pub(crate) key: Option<Key>,
    pub(crate) retry_key: Option<Key>,
}

impl EventKeys {
    pub(super) fn of(event: &Event<'_, '_>, scope: &str, signed_id: Option<&str>) -> Self {
        let retry_key = signed_id.is_none().then(|| retry_key(event, scope)).flatten();
        Self { key: dedup_key(event, scope, signed_id), retry_key }
    }

    #[inline]
    pub(super) fn map(self, change: impl Fn(Key) -> Key) -> Self {
        Self { key: self.key.map(&change), retry_key: self.retry_key.map(&change) }
    }

    /// The key to claim or to store under. With no key, the retry key takes its place.
    #[cfg(feature = "receiver")]
    pub(crate) fn first(&self) -> Option<&Key> {
        self.key.as_ref().or(self.retry_key.as_ref())
    }

    /// The retry key, unless it is the [first](Self::first).
    #[cfg(feature = "receiver")]
    pub(crate) fn second(&self) -> Option<&Key> {
        self.key.as_ref().and(self.retry_key.as_ref())
    }
}

/// Users store these, so a released preset must keep each value that it has had.
fn dedup_key(event: &Event<'_, '_>, scope: &str, signed_id: Option<&str>) -> Option<Key> {
    let (scheme, body) = (event.scheme, event.body);
    let (family, is_covered) = (&scheme.family, event.coverage().is_whole());
    match signed_id {
        // This takes the header's bytes, because two ids that are not UTF-8 can read as the same text.
        Some(_) if scheme.format.signs_id_header() && !event.headers.id.is_empty() => {
            return Some(Key::of_id(family, scope, event.headers.id));
        }
        Some(id) => return Some(Key::of_id(family, scope, id.as_bytes())),
        None => {}
    }
    // A signature that leaves the body open must not run a second one.
    if !is_covered && let Some(digest) = event.signed_digest() {
        return Some(Key::of_digest(family, scope, digest));
    }
    let fingerprint = scheme.fingerprint.and_then(|of| of(body));
    let body_id = (!is_covered).then(|| event.unsigned_id()).flatten();
    let digest = match (body_id.as_deref().map_or(event.headers.id, str::as_bytes), fingerprint) {
        (_, Some(fingerprint)) if is_covered => fingerprint,
        (id @ [_, ..], _) => {
            return Some(Key::of_unsigned_id(
                family,
                scope,
                id,
                fingerprint.unwrap_or_else(|| sha256(body)),
            ));
        }
        _ if scheme.bodies_repeat => return None,
        // Requests with no body and nothing signed are all alike.
        _ => event.signed_digest().or_else(|| (!body.is_empty()).then(|| sha256(body)))?,
    };
    Some(Key::of_digest(family, scope, digest))
}

fn retry_key(event: &Event<'_, '_>, scope: &str) -> Option<Key> {
    let scheme = event.scheme;
    let (rule, header) = (scheme.retry_rule.as_ref()?, event.retry_header());
    if rule.header.is_some() && header.is_empty() {
        return None;
    }
    let digest = rule.fingerprint.map_or_else(|| event.signed_digest(), |of| of(event.body))?;
    Some(Key::of_retry(&scheme.family, scope, header, digest))
}
