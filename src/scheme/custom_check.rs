//! The trait for a sender whose format no builder can describe.

use std::fmt;
use std::time::SystemTime;

use http::HeaderMap;

use super::{Coverage, Refusal};
use crate::wire::RequestLine;

/// Your own verification, for [`Verifier::with_check`](crate::Verifier::with_check).
///
/// A request passes only if the check returns a [`Proof`]. It runs on the server's thread, so it must
/// not block. Compare secrets in constant time, with [`Secret::matches`](crate::Secret::matches) or
/// with your MAC library's own `verify`.
///
/// ```
/// use hookproof::scheme::{Check, Coverage, Location, Proof, Refusal, UnverifiedRequest};
/// use hookproof::{Scheme, Secret, Verifier};
///
/// struct TokenInQuery(Secret);
///
/// impl Check for TokenInQuery {
///     fn check(&self, request: &UnverifiedRequest<'_>) -> Result<Proof, Refusal> {
///         let token = request.query().and_then(|query| query.strip_prefix("token="));
///         let token = token.ok_or(Refusal::missing("the query has no token"))?;
///         if !self.0.matches(token.as_bytes()) {
///             return Err(Refusal::mismatch("the token is wrong"));
///         }
///         Ok(Proof::covering(Coverage::Unsigned))
///     }
/// }
///
/// let acme = Scheme::builder("acme").event_type(Location::json("/type")).allow_unsigned_body();
/// let verifier = Verifier::with_check(acme, TokenInQuery("f81d4fae7dec".into()))?;
/// # Ok::<(), hookproof::ConfigError>(())
/// ```
pub trait Check: Send + Sync + 'static {
    /// Decides whether the sender made this request.
    ///
    /// # Errors
    /// The request is not genuine, or that cannot be told now.
    fn check(&self, request: &UnverifiedRequest<'_>) -> Result<Proof, Refusal>;
}

/// The request that a [`Check`] is given.
#[derive(Clone, Copy)]
pub struct UnverifiedRequest<'a> {
    pub(crate) line: RequestLine<'a>,
    pub(crate) headers: &'a HeaderMap,
    pub(crate) body: &'a [u8],
}

impl<'a> UnverifiedRequest<'a> {
    /// The method, such as `POST`.
    pub fn method(&self) -> &'a str {
        self.line.method
    }

    /// The whole path, also under a nested router. It is not percent-decoded.
    pub fn path(&self) -> &'a str {
        self.line.path_and_query().0
    }

    /// The query, without its `?`.
    pub fn query(&self) -> Option<&'a str> {
        self.line.query()
    }

    /// The headers.
    pub fn headers(&self) -> &'a HeaderMap {
        self.headers
    }

    /// The body, exactly as it arrived.
    pub fn body(&self) -> &'a [u8] {
        self.body
    }
}

impl fmt::Debug for UnverifiedRequest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UnverifiedRequest").field("path", &self.path()).finish_non_exhaustive()
    }
}

/// What a [`Check`] has proved of a request. See there for an example.
#[derive(Clone, Debug)]
#[must_use]
pub struct Proof {
    pub(crate) coverage: Coverage,
    pub(crate) event_id: Option<String>,
    pub(crate) event_type: Option<String>,
    pub(crate) signed_at: Option<SystemTime>,
    pub(crate) secret_index: usize,
}

impl Proof {
    /// States that the request is genuine, and how much of its body was verified.
    ///
    /// Less than the whole body passes only if the scheme
    /// [allows that](super::SchemeBuilder::allow_unsigned_body).
    pub fn covering(coverage: Coverage) -> Self {
        Self { coverage, event_id: None, event_type: None, signed_at: None, secret_index: 0 }
    }

    /// Sets the event's id, which becomes its dedup key. Give only an id that the signature covers.
    pub fn event_id(mut self, id: impl Into<String>) -> Self {
        self.event_id = Some(id.into());
        self
    }

    /// Sets the event's type, where the scheme's locations cannot find it.
    pub fn event_type(mut self, event_type: impl Into<String>) -> Self {
        self.event_type = Some(event_type.into());
        self
    }

    /// Sets the signed time. It must be within the scheme's tolerance, or 300 s if that has none.
    pub fn signed_at(mut self, time: SystemTime) -> Self {
        self.signed_at = Some(time);
        self
    }

    /// Says which of your secrets matched, for [`Delivery::secret_index`](crate::Delivery::secret_index).
    pub fn secret_index(mut self, index: usize) -> Self {
        self.secret_index = index;
        self
    }
}
