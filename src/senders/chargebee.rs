use super::preset;
use super::styles::basic_auth;
use crate::scheme::{Location, Scheme};

/// Returns the preset for Chargebee, which uses HTTP basic auth.
///
/// The secret is `user:password`.
///
/// **Nothing is signed.** Anyone who sees one request can send any body.
pub fn chargebee() -> Scheme {
    preset(
        basic_auth("chargebee")
            .event_id(Location::json("/id"))
            .event_type(Location::json("/event_type")),
    )
}
