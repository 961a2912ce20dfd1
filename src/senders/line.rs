use super::preset;
use super::styles::base64_header;
use crate::scheme::{Handshake, Scheme};

/// Returns the preset for LINE's Messaging API.
///
/// The secret is the channel secret.
pub fn line() -> Scheme {
    preset(base64_header("line", "x-line-signature").handshake(Handshake::EmptyEvents))
}
