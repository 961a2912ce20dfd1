use super::preset;
use super::styles::hex_header;
use crate::scheme::{Location, Scheme, TimeFormat};

/// Returns the preset for Revolut.
///
/// Give the whole secret, including `wsk_`.
///
/// A retry that is signed afresh runs again, because events have no id and two events can have the
/// same body.
pub fn revolut() -> Scheme {
    preset(
        hex_header("revolut", "Revolut-Signature")
            .signature_prefix("v1=")
            .timestamp(Location::header("Revolut-Request-Timestamp"), TimeFormat::UnixMillis)
            .signs("v1.{timestamp}.{body}")
            .event_type(Location::json("/event")),
    )
}
