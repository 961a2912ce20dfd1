use super::{SECOND, preset};
use crate::scheme::{Location, Scheme, TimeFormat, fingerprint};

/// Returns the preset for Linear.
///
/// The signed timestamp is in the body. The default tolerance is 60 seconds, as Linear specifies.
///
/// Linear does not say whether a retry gets a fresh timestamp. If retries are refused as too old,
/// set [`tolerance`](crate::VerifierBuilder::tolerance) to 8 hours.
pub fn linear() -> Scheme {
    preset(
        Scheme::builder("linear")
            .signature_header("Linear-Signature")
            .timestamp(Location::json("/webhookTimestamp"), TimeFormat::UnixMillis)
            .tolerance(60 * SECOND)
            .event_id(Location::header("Linear-Delivery"))
            .event_type(Location::json("/type"))
            .action_field("action")
            .retries_keep_header(
                "Linear-Delivery",
                Some(|body| fingerprint::body_without(body, "webhookTimestamp")),
            )
            .body_limit(5 << 20),
    )
}
