use super::preset;
use super::styles::standard_style;
use crate::scheme::{Location, Scheme};

/// GitLab with a signing token. Its older secret token is not a signature, and is not accepted.
///
/// The window is 300 s. If resends turn out to keep their first timestamp, widen it with
/// [`tolerance`](crate::VerifierBuilder::tolerance).
pub fn gitlab() -> Scheme {
    preset(
        standard_style("gitlab", &["webhook"])
            .event_type(Location::header("X-Gitlab-Event"))
            .body_limit(25 << 20),
    )
}
