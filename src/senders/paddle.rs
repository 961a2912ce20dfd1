use super::{DAY, SECOND, preset};
use crate::scheme::{Location, Scheme, TimeFormat};

/// Paddle Billing. The window is Paddle's own 5 s, so the server's clock must be right. Ids are
/// kept past its 90 days of replays.
pub fn paddle() -> Scheme {
    preset(
        Scheme::builder("paddle")
            .signature_header("Paddle-Signature")
            .list_separator(';')
            .signature_prefix("h1=")
            .timestamp(Location::signature_item("ts="), TimeFormat::UnixSeconds)
            .tolerance(5 * SECOND)
            .signs("{timestamp}:{body}")
            .event_id(Location::json("/event_id"))
            .event_type(Location::json("/event_type"))
            .retention(91 * DAY),
    )
}
