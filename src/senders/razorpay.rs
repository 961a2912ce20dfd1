use super::styles::hex_header;
use super::{DAY, preset};
use crate::scheme::{Location, Scheme};

/// Razorpay. Retries keep the secret of their first attempt, so keep an old one for a day.
/// Ids are kept past its 15 days of replays.
pub fn razorpay() -> Scheme {
    preset(
        hex_header("razorpay", "X-Razorpay-Signature")
            .event_id(Location::header("x-razorpay-event-id"))
            .event_type(Location::json("/event"))
            .retention(16 * DAY),
    )
}
