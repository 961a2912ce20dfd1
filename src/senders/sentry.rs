use super::preset;
use super::styles::hex_header;
use crate::scheme::{Location, Scheme};

/// Returns the preset for Sentry's integration platform.
///
/// The secret is the integration's client secret. Deliveries are not deduplicated, because they
/// have no id and an issue that is resolved twice can produce the same body.
pub fn sentry() -> Scheme {
    preset(
        hex_header("sentry", "Sentry-Hook-Signature")
            .event_type(Location::header("Sentry-Hook-Resource"))
            .action_field("action")
            .bodies_repeat(),
    )
}
