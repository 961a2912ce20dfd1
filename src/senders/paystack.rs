use super::preset;
use super::styles::hex_header;
use crate::scheme::{Algorithm, Location, Scheme};

/// Returns the preset for Paystack.
///
/// The secret is the API's secret key.
pub fn paystack() -> Scheme {
    preset(
        hex_header("paystack", "x-paystack-signature")
            .algorithm(Algorithm::HmacSha512)
            .event_type(Location::json("/event")),
    )
}
