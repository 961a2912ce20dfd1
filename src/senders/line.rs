use super::preset;
use super::styles::base64_header;
use crate::scheme::{Handshake, Scheme};

/// LINE's Messaging API, with the channel secret.
pub fn line() -> Scheme {
    preset(base64_header("line", "x-line-signature").handshake(Handshake::EmptyEvents))
}
