//! A request as the verifier sees it, whatever framework it came through.

use http::Uri;
use http::uri::PathAndQuery;

/// A request that is not verified yet.
pub(crate) struct RawRequest<'a, H: ?Sized> {
    pub(crate) line: RequestLine<'a>,
    pub(crate) headers: &'a H,
    pub(crate) body: &'a [u8],
}

impl<'a> RawRequest<'a, http::HeaderMap> {
    pub(crate) fn of(request: &'a http::Request<impl AsRef<[u8]>>) -> Self {
        let line = RequestLine::new(request.method(), request.uri());
        Self { line, headers: request.headers(), body: request.body().as_ref() }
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
    /// For a scheme that signs neither the method nor the URL.
    pub(crate) const NONE: Self = Self { method: "", target: "" };

    pub(crate) fn new(method: &'a http::Method, uri: &'a Uri) -> Self {
        let target = uri.path_and_query().map_or("/", PathAndQuery::as_str);
        Self { method: method.as_str(), target }
    }
}

/// The scheme and authority of an absolute HTTP URL.
pub(crate) fn origin(uri: &Uri) -> Option<String> {
    let scheme = uri.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https"))?;
    Some(format!("{scheme}://{}", uri.authority()?))
}
