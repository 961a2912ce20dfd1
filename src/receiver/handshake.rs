//! Turns the result of a handshake into a response.

use http::header::{CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, Response};

use super::outcome::Ending;
use crate::scheme::{HandshakeReply, HandshakeResult, OutcomeKind};

/// Ends the request if it was a handshake.
#[inline]
pub(super) fn end_if_answered(result: Option<HandshakeResult>) -> Result<(), Ending> {
    match result {
        None => Ok(()),
        Some(Err(cause)) => Err(Ending::with_cause(OutcomeKind::HandshakeRefused, cause)),
        Some(Ok(reply)) => Err(answer(reply)),
    }
}

pub(super) fn answer(HandshakeReply { status, content_type, body }: HandshakeReply) -> Ending {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    Ending::Handshake(Box::new(response))
}
