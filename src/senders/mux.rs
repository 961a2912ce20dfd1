use super::preset;
use super::styles::stripe_style;
use crate::scheme::{Location, Scheme, TimeFormat};

/// Returns the preset for Mux.
///
/// The secret is the endpoint's signing secret.
pub fn mux() -> Scheme {
    preset(
        stripe_style("mux", "Mux-Signature", TimeFormat::UnixSeconds)
            .event_type(Location::json("/type")),
    )
}
