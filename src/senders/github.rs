use super::styles::code_host;
use super::{DAY, preset};
use crate::scheme::Scheme;

/// GitHub. The older SHA-1 header is never accepted. Ids are kept past the 7 days in which
/// Enterprise Server can redeliver.
pub fn github() -> Scheme {
    preset(
        code_host("github", "X-Hub-Signature-256")
            .signature_prefix("sha256=")
            .keep_header("Content-Type")
            .retention(8 * DAY),
    )
}
