use super::preset;
use super::styles::timed_list;
use crate::scheme::{KeyForm, Scheme};

/// Returns the preset for Tailscale.
///
/// Each delivery is a batch: its body is a JSON array of events.
pub fn tailscale() -> Scheme {
    preset(
        timed_list("tailscale", "Tailscale-Webhook-Signature", "t=", "v1=")
            .batch_at("")
            .item_type_at("/type")
            .named_by(KeyForm::Digest, &["/0/timestamp"]),
    )
}
