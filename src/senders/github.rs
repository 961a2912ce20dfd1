use super::styles::code_host;
use super::{DAY, preset};
use crate::scheme::Scheme;

/// Returns the preset for GitHub.
///
/// Only `X-Hub-Signature-256` is accepted, never the older SHA-1 header. Event ids are kept for 8
/// days, because GitHub Enterprise Server can redeliver an event for 7 days.
pub fn github() -> Scheme {
    preset(
        code_host("github", "X-Hub-Signature-256")
            .signature_prefix("sha256=")
            .keep_header("Content-Type")
            .retention(8 * DAY),
    )
}
