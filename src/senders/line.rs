use super::Handshake;
use super::preset;
use super::styles::base64_header;
use crate::crypto::sha256;
use crate::scheme::{KeyForm, Scheme};
use crate::wire::json;

/// Returns the preset for LINE's Messaging API.
///
/// The secret is the channel secret. LINE retries only if you turn on "Webhook redelivery".
pub fn line() -> Scheme {
    preset(
        base64_header("line", "x-line-signature")
            .handshake(Handshake::EmptyEvents)
            .batch_at("/events")
            .item_id_at("/webhookEventId")
            .item_type_at("/type")
            .named_by_digest(KeyForm::NarrowerDigest, &["/events/0/webhookEventId"], as_first_sent)
            .dated_by("/events/0/timestamp"),
    )
}

/// The digest of the body with each event's `isRedelivery` set to `false`.
fn as_first_sent(body: &[u8]) -> Option<[u8; 32]> {
    let (mut pieces, mut rest) = (Vec::new(), body);
    for event in json::items(json::raw(body, &["events"])?)? {
        if let Some(flag @ b"true") = json::raw(event, &["deliveryContext", "isRedelivery"]) {
            let (before, from_flag) = rest.split_at(flag.as_ptr().addr() - rest.as_ptr().addr());
            pieces.extend([before, b"false"]);
            rest = &from_flag[flag.len()..];
        }
    }
    pieces.push(rest);
    Some(sha256(&pieces))
}
