//! The public URL, for senders that sign it.

use http::Uri;

use crate::base::{ConfigError, ConfigErrorKind};
use crate::wire::origin;

/// Checks a public base URL. Its trailing slash is dropped, because every path starts with one.
pub(super) fn parse(url: &str) -> Result<String, ConfigError> {
    let is_base = url.parse::<Uri>().is_ok_and(|uri| origin(&uri).is_some());
    if !is_base || url.contains(['?', '#']) {
        return Err(ConfigError::new(
            ConfigErrorKind::InvalidUrl,
            "the public base URL must be like `https://example.com`, with no query",
        ));
    }
    Ok(url.trim_end_matches('/').to_owned())
}
