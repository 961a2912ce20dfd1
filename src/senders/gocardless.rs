use super::preset;
use super::styles::hex_header;
use crate::crypto::sha256;
use crate::scheme::{KeyForm, Scheme};
use crate::wire::json;

/// Returns the preset for GoCardless.
///
/// The secret is the webhook endpoint's secret.
pub fn gocardless() -> Scheme {
    preset(
        hex_header("gocardless", "Webhook-Signature")
            .batch_at("/events")
            .item_id_at("/id")
            .item_type_at("/resource_type")
            .change(|scheme| scheme.action_field = Some("action"))
            // The rest of the body names the attempt.
            .named_by_digest(KeyForm::Retry, &["/events/0/id"], |body| {
                json::raw(body, &["events"]).map(sha256)
            })
            .dated_by("/events/0/created_at"),
    )
}
