use super::styles::base64_header;
use super::{SECOND, preset};
use crate::scheme::{Location, Scheme, TimeFormat};

/// Returns the preset for Box.
///
/// Give the verifier the primary key, the secondary key, or both. The name to pass to
/// [`by_name`](super::by_name) is `box`.
pub fn r#box() -> Scheme {
    preset(
        base64_header("box", "Box-Signature-Primary")
            .signature_header("Box-Signature-Secondary")
            .fixed_header("box-signature-version", "1")
            .fixed_header("box-signature-algorithm", "HmacSHA256")
            .timestamp(Location::header("Box-Delivery-Timestamp"), TimeFormat::Rfc3339)
            .tolerance(600 * SECOND)
            .signs("{body}{timestamp}")
            .event_id(Location::json("/id"))
            .event_type(Location::json("/trigger")),
    )
}
