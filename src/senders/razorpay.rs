use super::styles::hex_header;
use super::{DAY, preset};
use crate::scheme::{Location, Scheme};

/// Returns the preset for Razorpay.
///
/// A retry is signed with the same secret as the first attempt, so keep the old secret for a day
/// after a secret rotation. Event ids are kept for 16 days, because Razorpay can replay an event
/// for 15 days.
pub fn razorpay() -> Scheme {
    preset(
        hex_header("razorpay", "X-Razorpay-Signature")
            .event_id(Location::header("x-razorpay-event-id"))
            .event_type(Location::json("/event"))
            .retention(16 * DAY),
    )
}
