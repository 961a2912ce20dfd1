use super::styles::timed_list;
use super::{SECOND, preset};
use crate::scheme::{Location, Scheme, fingerprint};

/// Returns the preset for Calendly.
///
/// The secret is the subscription's signing key.
pub fn calendly() -> Scheme {
    preset(
        timed_list("calendly", "Calendly-Webhook-Signature", "t=", "v1=")
            .tolerance(180 * SECOND)
            .event_type(Location::json("/event"))
            .known_by(fingerprint::whole_body),
    )
}
