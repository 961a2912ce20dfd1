use super::preset;
use crate::scheme::{Encoding, Location, Scheme, fingerprint};

/// Returns the preset for Docusign Connect, in JSON or XML.
///
/// The secret is a Connect HMAC key. It looks like base64, but do not decode it: it is used as
/// text.
///
/// Docusign sends one signature for each of the account's keys, and the first 16 are read.
pub fn docusign() -> Scheme {
    let builder = Scheme::builder("docusign")
        .encoding(Encoding::Base64)
        .event_type(Location::json("/event"))
        .known_by(|body| fingerprint::body_without(body, "retryCount"))
        // An envelope can come with its documents.
        .body_limit(50 << 20);
    preset((1..=16).fold(builder, |builder, number| {
        builder.signature_header(&format!("x-docusign-signature-{number}"))
    }))
}
