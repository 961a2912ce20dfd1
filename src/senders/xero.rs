use super::preset;
use super::styles::base64_header;
use crate::scheme::{Handshake, Scheme};

/// Xero. The key looks like base64 but is used as text.
pub fn xero() -> Scheme {
    preset(
        base64_header("xero", "x-xero-signature")
            .empty_error_bodies()
            .handshake(Handshake::EmptyEvents),
    )
}
