use super::Handshake;
use super::preset;
use super::styles::base64_header;
use crate::scheme::{KeyForm, Scheme};

/// Returns the preset for Xero.
///
/// The secret is the app's webhook key. It looks like base64, but do not decode it: it is used as
/// text.
pub fn xero() -> Scheme {
    preset(
        base64_header("xero", "x-xero-signature")
            .empty_error_bodies()
            .handshake(Handshake::EmptyEvents)
            .batch_at("/events")
            .item_type_at("/eventCategory")
            .change(|scheme| scheme.action_field = Some("eventType"))
            .named_by(KeyForm::Digest, &["/events/0/eventDateUtc"])
            .dated_by("/events/0/eventDateUtc"),
    )
}
