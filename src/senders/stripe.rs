use super::styles::stripe_style;
use super::{DAY, preset};
use crate::scheme::{Location, Scheme, TimeFormat};

/// Returns the preset for Stripe.
///
/// Give the endpoint's whole signing secret, including `whsec_`. Event ids are kept for 31 days,
/// because an event can be resent manually for 30 days.
pub fn stripe() -> Scheme {
    preset(
        stripe_style("stripe", "Stripe-Signature", TimeFormat::UnixSeconds)
            .secret_prefix("whsec_")
            .event_type(Location::json("/type"))
            .retention(31 * DAY),
    )
}
