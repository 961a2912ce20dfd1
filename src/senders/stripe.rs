use super::styles::stripe_style;
use super::{DAY, preset};
use crate::scheme::{Location, Scheme, TimeFormat};

/// Stripe. Give the whole secret, with `whsec_`. Ids are kept past its 30 days of manual resends.
pub fn stripe() -> Scheme {
    preset(
        stripe_style("stripe", "Stripe-Signature", TimeFormat::UnixSeconds)
            .secret_prefix("whsec_")
            .event_type(Location::json("/type"))
            .retention(31 * DAY),
    )
}
