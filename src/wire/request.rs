//! A request as the verifier sees it, whatever framework it came through.

use http::Uri;
use http::uri::PathAndQuery;

/// A request that is not verified yet.
pub(crate) struct RawRequest<'a, H: ?Sized> {
    pub(crate) line: RequestLine<'a>,
    pub(crate) headers: &'a H,
    /// The same headers, where the caller has them in this form. A user's own check needs them so.
    pub(crate) header_map: Option<&'a http::HeaderMap>,
    pub(crate) body: &'a [u8],
}

impl<'a, H: ?Sized> RawRequest<'a, H> {
    /// For a scheme that reads neither the method nor the URL.
    #[inline]
    pub(crate) fn without_line(headers: &'a H, body: &'a [u8]) -> Self {
        Self { line: RequestLine { method: "", target: "" }, headers, header_map: None, body }
    }
}

impl<'a> RawRequest<'a, http::HeaderMap> {
    #[inline]
    pub(crate) fn new(line: RequestLine<'a>, headers: &'a http::HeaderMap, body: &'a [u8]) -> Self {
        Self { line, headers, header_map: Some(headers), body }
    }

    pub(crate) fn of(request: &'a http::Request<impl AsRef<[u8]>>) -> Self {
        let line = RequestLine::new(request.method(), request.uri());
        Self::new(line, request.headers(), request.body().as_ref())
    }
}

// Deriving these would demand them of `H` too.
impl<H: ?Sized> Clone for RawRequest<'_, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H: ?Sized> Copy for RawRequest<'_, H> {}

/// The method and the target of a request.
#[derive(Clone, Copy)]
pub(crate) struct RequestLine<'a> {
    pub(crate) method: &'a str,
    /// The path and query. The host that a request names is never trusted.
    pub(crate) target: &'a str,
}

impl<'a> RequestLine<'a> {
    pub(crate) fn new(method: &'a http::Method, uri: &'a Uri) -> Self {
        let target = uri.path_and_query().map_or("/", PathAndQuery::as_str);
        Self { method: method.as_str(), target }
    }

    /// Without its `?`.
    pub(crate) fn query(self) -> Option<&'a str> {
        Some(&self.target[self.query_range()?])
    }

    /// Where the query stands in the target, without its `?`.
    pub(crate) fn query_range(self) -> Option<std::ops::Range<usize>> {
        Some(self.target.find('?')? + 1..self.target.len())
    }

    /// The path, and the query with its `?`.
    pub(crate) fn path_and_query(self) -> (&'a str, &'a str) {
        self.target.split_at(self.target.find('?').unwrap_or(self.target.len()))
    }
}

/// The scheme and authority of an absolute HTTP or WebSocket URL.
pub(crate) fn origin(uri: &Uri) -> Option<String> {
    let scheme =
        uri.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https" | "ws" | "wss"))?;
    Some(format!("{scheme}://{}", uri.authority()?))
}
