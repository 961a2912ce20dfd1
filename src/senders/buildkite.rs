use super::preset;
use super::styles::timed_list;
use crate::scheme::{Location, Scheme, fingerprint};

/// Returns the preset for Buildkite.
///
/// The secret is the webhook's token. Configure the webhook to send a signature, because the plain
/// `X-Buildkite-Token` header is not accepted.
pub fn buildkite() -> Scheme {
    preset(
        timed_list("buildkite", "X-Buildkite-Signature", "timestamp=", "signature=")
            .event_type(Location::json("/event"))
            .known_by(fingerprint::whole_body),
    )
}
