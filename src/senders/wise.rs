use super::styles::base64_header;
use super::{DAY, preset};
use crate::scheme::{Algorithm, KeyFormat, Location, Scheme, fingerprint};

/// Returns the preset for Wise. Requires the feature `rsa`.
///
/// Give Wise's published public key, as PEM, as the secret. The sandbox has a different key.
///
/// **The same key signs for all of Wise's customers.** Check that the event's `subscription_id` is
/// one of yours.
pub fn wise() -> Scheme {
    preset(
        base64_header("wise", "X-Signature-SHA256")
            .algorithm(Algorithm::RsaSha256)
            .key_format(KeyFormat::Base64)
            .event_id(Location::header("X-Delivery-Id"))
            .event_type(Location::json("/event_type"))
            .known_by(fingerprint::whole_body)
            .retention(15 * DAY),
    )
}
