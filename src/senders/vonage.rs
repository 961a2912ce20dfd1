use super::{HOUR, preset};
use crate::scheme::{Jwt, ReplyRules, Scheme, fingerprint};

/// Returns the preset for Vonage's signed callbacks.
///
/// The secret is the signature secret. The `sig` parameter of Vonage's SMS API is a different
/// format.
///
/// Vonage documents no timestamp tolerance, so the default is 25 hours, which covers its retries.
pub fn vonage() -> Scheme {
    preset(
        Scheme::builder("vonage")
            .jwt(Jwt::bearer().claim("iss", "Vonage").body_hash_claim("payload_hash").checks_age())
            .tolerance(25 * HOUR)
            .retries_keep(|body| fingerprint::body_with(body, &["timestamp"]))
            .retries_only_server_errors()
            .reply(ReplyRules::JSON),
    )
}
