use super::preset;
use super::styles::hex_header;
use crate::scheme::{Location, Scheme};

/// Returns the preset for Cal.com.
///
/// If you use a custom payload template, keep `triggerEvent` in it. Otherwise its events have no
/// type.
pub fn calcom() -> Scheme {
    preset(hex_header("calcom", "X-Cal-Signature-256").event_type(Location::json("/triggerEvent")))
}
