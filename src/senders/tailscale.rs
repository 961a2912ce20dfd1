use super::preset;
use super::styles::timed_list;
use crate::scheme::{Scheme, fingerprint};

/// Returns the preset for Tailscale.
///
/// Each delivery is a batch: its body is a JSON array of events.
pub fn tailscale() -> Scheme {
    preset(
        timed_list("tailscale", "Tailscale-Webhook-Signature", "t=", "v1=")
            .known_by(fingerprint::whole_body),
    )
}
