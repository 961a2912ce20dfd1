use super::styles::stripe_style;
use super::{SECOND, preset};
use crate::scheme::{Location, Scheme, TimeFormat};

/// WorkOS.
pub fn workos() -> Scheme {
    preset(
        stripe_style("workos", "WorkOS-Signature", TimeFormat::UnixMillis)
            .tolerance(180 * SECOND)
            .event_type(Location::json("/event")),
    )
}
