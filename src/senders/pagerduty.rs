use super::preset;
use super::styles::hex_header;
use crate::scheme::{Location, Scheme};

/// Returns the preset for PagerDuty's v3 webhooks.
///
/// PagerDuty retries no 4xx except 429, so a receiver responds to a slow upload with 503.
pub fn pagerduty() -> Scheme {
    preset(
        hex_header("pagerduty", "X-PagerDuty-Signature")
            .signature_prefix("v1=")
            .event_id(Location::json("/event/id"))
            .event_type(Location::json("/event/event_type"))
            .retries_only_server_errors(),
    )
}
