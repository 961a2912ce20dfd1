//! A request's line and headers, before it is verified.

use std::borrow::Cow;
use std::fmt;

use http::HeaderMap;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, MaxSizeReached, TRANSFER_ENCODING};
use http_body::Body;
use percent_encoding::percent_decode_str;

use super::outcome::Ending;
use crate::scheme::OutcomeKind;
use crate::wire::{Headers, RequestLine, asks_for_websocket, decimal};

/// A request's headers in a framework's own type. The receiver reads them in place.
pub(crate) trait RequestHeaders: Headers {
    /// For a user's function, which is given an `http` map. It fails for more names than that can hold.
    fn to_map(&self) -> Result<Cow<'_, HeaderMap>, MaxSizeReached>;
}

impl RequestHeaders for HeaderMap {
    fn to_map(&self) -> Result<Cow<'_, HeaderMap>, MaxSizeReached> {
        Ok(Cow::Borrowed(self))
    }
}

/// The head of a request, borrowed from an adapter.
pub(crate) struct Head<'a, H> {
    pub(crate) line: RequestLine<'a>,
    pub(crate) headers: &'a H,
}

impl<'a, H: RequestHeaders> Head<'a, H> {
    /// Going on with only some of the headers would leave the verdict to chance.
    pub(super) fn header_map(&self) -> Result<Cow<'a, HeaderMap>, Ending> {
        let cause = "the request has too many headers; limit them in the server or in a proxy";
        self.headers.to_map().map_err(|_| Ending::with_cause(OutcomeKind::TooLarge, cause))
    }

    /// How long `body` will be, if that is known before it is read.
    pub(super) fn expected_len(&self, body: &impl Body) -> Option<usize> {
        body.size_hint().exact().map_or_else(|| self.declared_len(), |len| len.try_into().ok())
    }

    pub(super) fn declared_len(&self) -> Option<usize> {
        decimal(self.headers.values(&CONTENT_LENGTH).next()?)?.try_into().ok()
    }

    pub(super) fn is_probe(&self) -> bool {
        matches!(self.line.method, "HEAD" | "GET" | "OPTIONS")
            && self.has_no_body()
            && !asks_for_websocket(self.headers)
    }

    /// What follows such a head on its connection is no body, but the socket's own traffic.
    #[cfg(feature = "actix")]
    pub(crate) fn opens_websocket(&self) -> bool {
        self.line.method == "GET" && self.has_no_body() && asks_for_websocket(self.headers)
    }

    fn has_no_body(&self) -> bool {
        self.declared_len().unwrap_or(0) == 0
            && self.headers.values(&TRANSFER_ENCODING).next().is_none()
    }

    pub(super) fn is_encoded(&self) -> bool {
        let changes_body =
            |coding: &[u8]| !coding.is_empty() && !coding.eq_ignore_ascii_case(b"identity");
        self.headers
            .values(&CONTENT_ENCODING)
            .any(|line| line.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).any(changes_body))
    }
}

/// The path, query and headers of a request, as given to a
/// [per-tenant](crate::Receiver::per_tenant) lookup.
///
/// The request has not been verified yet.
#[derive(Clone)]
pub struct RequestHead {
    target: String,
    headers: HeaderMap,
}

impl RequestHead {
    pub(super) fn new(head: &Head<'_, impl RequestHeaders>) -> Result<Self, Ending> {
        Ok(Self { target: head.line.target.to_owned(), headers: head.header_map()?.into_owned() })
    }

    /// Returns the whole path, even under a nested router. The path is not percent-decoded.
    pub fn path(&self) -> &str {
        without_query(&self.target)
    }

    /// Returns the path's non-empty segments, percent-decoded.
    pub fn path_segments(&self) -> impl DoubleEndedIterator<Item = Cow<'_, str>> {
        let segments = self.path().split('/').filter(|segment| !segment.is_empty());
        segments.map(|segment| percent_decode_str(segment).decode_utf8_lossy())
    }

    /// Returns the last of the [path's segments](Self::path_segments), such as `acme` for
    /// `/hooks/acme/`. Returns an empty string if the path has no segments.
    pub fn last_path_segment(&self) -> Cow<'_, str> {
        self.path_segments().next_back().unwrap_or_default()
    }

    /// Returns the query string without its `?`, or `None` if the request has no query.
    pub fn query(&self) -> Option<&str> {
        self.target.split_once('?').map(|(_, query)| query)
    }

    /// Returns the request's headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.headers
    }
}

pub(super) fn without_query(target: &str) -> &str {
    target.split('?').next().unwrap_or_default()
}

impl fmt::Debug for RequestHead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RequestHead").field("path", &self.path()).finish_non_exhaustive()
    }
}
